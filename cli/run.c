#include "cli/run.h"

#include "cli/addresses.h"
#include "cli/messages.h"
#include "cli/output.h"
#include "cli/recording.h"
#include "cli/summary.h"

enum outcome run_input(struct options *options, const struct sink *sink, void *state)
{
	SJ_AUTO(job_deinit) struct job job;
	if (!succeeds(job_init(&job, options, sink, state)))
		return FAILED;
	// Rows on a terminal are progress enough.
	if (!options->quiet && (options->verb != RESOLVE || !output_is_terminal()))
		progress_start(job.input.size);
	bool whole = succeeds(job.sources.recording ? read_recording(&job) : read_addresses(&job));
	progress_stop();
	if (!whole && !job.written_rows)
		return FAILED;
	if (sink->finish && !succeeds(sink->finish(&job)))
		return FAILED;
	if (!options->quiet)
		succeeds(print_summary(&job));
	return !whole ? CUT_SHORT : job.bad_rows ? HAD_BAD_ROWS : WHOLE;
}

int end_run(enum outcome outcome)
{
	return succeeds(output_close(outcome < CUT_SHORT)) && outcome == WHOLE ? EXIT_OK
									       : EXIT_FAULT;
}

int run_job(struct options *options, const struct sink *sink)
{
	bool is_open = succeeds(output_open(options->verb == COLLECT ? NULL : options->output));
	return end_run(is_open ? run_input(options, sink, NULL) : FAILED);
}
