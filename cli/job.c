#include "cli/job.h"

#include "cli/messages.h"
#include "cli/output.h"
#include "cli/trim.h"

struct slot {
	_Alignas(64) sj_bytes out;
	size_t rows;
};

enum symjet_result job_work(struct job *job, const struct chunk *chunk, unsigned slot,
			    unsigned worker)
{
	job->slots[slot].rows += chunk->batch.count;
	if (!chunk->batch.count)
		return SYMJET_OK;
	SJ_TRY(job->sink->work(&job->workers[worker], chunk, &job->slots[slot].out));
	return job->sink->is_streaming ? trim_worker(&job->workers[worker]) : SYMJET_OK;
}

void job_write(struct job *job, unsigned slot, uint64_t bytes_read)
{
	output_flush(&job->slots[slot].out, 0);
	job->written_rows += job->slots[slot].rows;
	job->slots[slot].rows = 0;
	progress_update(job->written_rows, bytes_read);
}

enum symjet_result job_init(struct job *job, struct options *options, const struct sink *sink,
			    void *state)
{
	*job = (struct job){.options = options, .sink = sink, .state = state};
	SJ_TRY(sources_init(&job->sources, options));
	SJ_TRY(input_open(&job->input, options));
	SJ_TRY(sources_add(&job->sources, options, &job->input));
	SJ_TRY_ALLOC((job->workers = sj_zeroed_lines(options->threads * sizeof *job->workers)) &&
		     (job->slots = sj_zeroed_lines(SYMJET_POOL_SLOTS(options->threads) *
						   sizeof *job->slots)));
	for (unsigned i = 0; i < options->threads; i++) {
		struct worker *worker = &job->workers[i];
		worker->options = options;
		worker->engine = job->sources.engine;
		worker->recording = job->sources.recording;
		SJ_TRY(labels_init(&worker->labels, worker->engine, sink->style,
				   options->demangle));
	}
	return sink->start ? sink->start(job) : SYMJET_OK;
}

void job_deinit(struct job *job)
{
	if (job->sink->deinit)
		job->sink->deinit(job);
	for (unsigned i = 0; job->workers && i < job->options->threads; i++)
		worker_deinit(&job->workers[i]);
	for (size_t i = 0; job->slots && i < SYMJET_POOL_SLOTS(job->options->threads); i++)
		free(job->slots[i].out.at);
	free(job->workers);
	free(job->slots);
	sources_deinit(&job->sources);
	if (job->input.fd > STDERR_FILENO)
		close(job->input.fd);
}
