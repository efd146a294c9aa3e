#include "cli/job.h"

#include "cli/messages.h"
#include "cli/output.h"
#include "cli/sources.h"
#include "cli/summary.h"

struct slot {
	_Alignas(64) sj_bytes out;
	size_t rows;
};

enum symjet_result job_work(struct job *job, const struct chunk *chunk, unsigned slot,
			    unsigned worker)
{
	job->slots[slot].rows = chunk->batch.count;
	return chunk->batch.count
		       ? job->sink->work(&job->workers[worker], chunk, &job->slots[slot].out)
		       : SYMJET_OK;
}

void job_write(struct job *job, unsigned slot, uint64_t bytes_read)
{
	output_flush(&job->slots[slot].out, 0);
	job->written_rows += job->slots[slot].rows;
	progress_update(job->written_rows, bytes_read);
}

static enum symjet_result prepare(struct job *job)
{
	const struct options *options = job->options;
	SJ_TRY(sources_check_files(options));
	SJ_TRY(sources_create_engine(options, &job->engine));
	SJ_TRY(output_open(options->verb == COLLECT ? NULL : options->output));
	SJ_TRY(input_open(&job->input, options));
	SJ_TRY(sources_add(job));
	SJ_TRY_ALLOC((job->workers = sj_zeroed_lines(options->threads * sizeof *job->workers)) &&
		     (job->slots = sj_zeroed_lines(SYMJET_POOL_SLOTS(options->threads) *
						   sizeof *job->slots)));
	for (unsigned i = 0; i < options->threads; i++) {
		job->workers[i].job = job;
		SJ_TRY(labels_init(&job->workers[i].labels, job->engine, job->sink->style,
				   options->demangle));
	}
	return job->sink->start ? job->sink->start(job) : SYMJET_OK;
}

static void job_deinit(struct job *job)
{
	if (job->sink->deinit)
		job->sink->deinit(job);
	for (unsigned i = 0; job->workers && i < job->options->threads; i++) {
		struct worker *worker = &job->workers[i];
		labels_deinit(&worker->labels);
		free(worker->events.at);
		free(worker->frames.at);
		free(worker->new_frames.at);
		row_copy_deinit(&worker->new_rows);
		free(worker->labelled.at);
		free(worker->places.at);
		free(worker->offsets.at);
		free(worker->objdumps.at);
	}
	for (size_t i = 0; job->slots && i < SYMJET_POOL_SLOTS(job->options->threads); i++)
		free(job->slots[i].out.at);
	free(job->workers);
	free(job->slots);
	sj_map_deinit(&job->known_pids);
	symjet_recording_close(job->recording);
	symjet_engine_destroy(job->engine);
}

int job_run(struct options *options, const struct sink *sink)
{
	SJ_AUTO(job_deinit) struct job job = {.options = options, .sink = sink};
	bool whole = succeeds(prepare(&job));
	if (whole) {
		// Rows on a terminal are progress enough.
		if (!options->quiet && (options->verb != RESOLVE || !output_is_terminal()))
			progress_start(job.input.size);
		whole = succeeds(job.recording ? read_recording(&job) : read_addresses(&job));
		progress_stop();
		if (sink->finish && (whole || job.written_rows))
			whole &= succeeds(sink->finish(&job));
		if (!options->quiet && (whole || job.written_rows))
			succeeds(print_summary(&job));
	}
	whole &= succeeds(output_close(whole));
	return whole && !job.bad_rows ? EXIT_OK : EXIT_FAULT;
}
