#include "cli/run.h"

#include "cli/addresses.h"
#include "cli/messages.h"
#include "cli/output.h"
#include "cli/recording.h"
#include "cli/summary.h"

int run_job(struct options *options, const struct sink *sink)
{
	SJ_AUTO(job_deinit) struct job job;
	bool whole = succeeds(job_init(&job, options, sink));
	if (whole) {
		// Rows on a terminal are progress enough.
		if (!options->quiet && (options->verb != RESOLVE || !output_is_terminal()))
			progress_start(job.input.size);
		whole = succeeds(job.sources.recording ? read_recording(&job)
						       : read_addresses(&job));
		progress_stop();
		if (sink->finish && (whole || job.written_rows))
			whole &= succeeds(sink->finish(&job));
		if (!options->quiet && (whole || job.written_rows))
			succeeds(print_summary(&job));
	}
	whole &= succeeds(output_close(whole));
	return whole && !job.bad_rows ? EXIT_OK : EXIT_FAULT;
}
