#include "cli/recording.h"

#include "cli/messages.h"
#include "cli/output.h"
#include "cli/row_copy.h"
#include "cli/unmatched.h"

// One worker's samples that passed the filters, and their rows.
struct kept {
	_Alignas(64) SJ_VEC(struct symjet_sample) samples;
	struct row_copy rows;
	bool has_matched;
	struct unmatched unmatched; // counted only until a sample matches
};

struct replay {
	struct job *job;
	struct kept *kept; // NULL without filters
};

static void replay_deinit(struct replay *replay)
{
	for (unsigned i = 0; replay->kept && i < replay->job->options->threads; i++) {
		struct kept *kept = &replay->kept[i];
		free(kept->samples.at);
		row_copy_deinit(&kept->rows);
		unmatched_deinit(&kept->unmatched);
	}
	free(replay->kept);
}

static bool admits(const id_list *ids, uint32_t id)
{
	SJ_EACH (listed, ids)
		if (*listed == id)
			return true;
	return !ids->count;
}

static enum symjet_result passes(struct worker *worker, const struct symjet_sample *sample,
				 bool *pass)
{
	const struct options *options = worker->options;
	bool comm_matches = !options->comms.count;
	// The kernel cuts names to fit.
	SJ_EACH (comm, &options->comms)
		comm_matches |= !strncmp(*comm, sample->comm, sizeof sample->comm - 1);
	*pass = admits(&options->pids, sample->pid) && admits(&options->tids, sample->tid) &&
		comm_matches && sample->time >= options->first_time &&
		sample->time <= options->last_time;
	if (!*pass || !options->event_type)
		return SYMJET_OK;
	const struct event_type_labels *event_type;
	SJ_TRY(worker_event_type(worker, sample->event, &event_type));
	*pass = event_type->is_chosen;
	return SYMJET_OK;
}

static enum symjet_result filter(struct worker *worker, struct kept *kept, struct chunk *chunk)
{
	kept->samples.count = 0;
	SJ_TRY_ALLOC(sj_vec_reserve(&kept->samples, chunk->sample_count));
	SJ_TRY(row_copy_start(&kept->rows, &chunk->batch));
	for (size_t i = 0; i < chunk->sample_count; i++) {
		struct symjet_sample sample = chunk->samples[i];
		bool pass;
		SJ_TRY(passes(worker, &sample, &pass));
		kept->has_matched |= pass;
		if (!kept->has_matched && !worker->options->quiet)
			SJ_TRY(unmatched_add(&kept->unmatched, worker, &sample));
		if (!pass)
			continue;
		row_copy_add(&kept->rows, &chunk->batch, sample.first, sample.depth);
		sample.first = (uint32_t)kept->rows.batch.count - sample.depth;
		kept->samples.at[kept->samples.count++] = sample;
	}
	chunk->samples = kept->samples.at;
	chunk->sample_count = kept->samples.count;
	chunk->batch = kept->rows.batch;
	return SYMJET_OK;
}

static enum symjet_result work(void *context, const struct symjet_samples *samples, unsigned slot,
			       unsigned worker)
{
	struct replay *replay = context;
	struct chunk chunk = {
		.batch = samples->batch, .samples = samples->at, .sample_count = samples->count};
	if (replay->kept)
		SJ_TRY(filter(&replay->job->workers[worker], &replay->kept[worker], &chunk));
	if (!replay->job->options->quiet)
		SJ_TRY(worker_count_stacks(&replay->job->workers[worker], &chunk));
	return job_work(replay->job, &chunk, slot, worker);
}

static enum symjet_result write_out(void *context, unsigned slot)
{
	struct job *job = ((struct replay *)context)->job;
	struct symjet_recording_info info = {.size = sizeof info};
	SJ_TRY(symjet_recording_info(job->sources.recording, &info));
	job_write(job, slot, info.bytes_read);
	return SYMJET_OK;
}

static enum symjet_result check_event_type_exists(struct job *job)
{
	SJ_AUTO_FREE sj_bytes names = {0};
	const struct event_type_labels *event_type;
	for (uint32_t i = 0; !worker_event_type(job->workers, i, &event_type); i++) {
		if (event_type->is_chosen)
			return SYMJET_OK;
		SJ_TRY_ALLOC(
			sj_append_format(&names, "%s%s", i ? ", " : "", event_type->info.name));
	}
	return sj_fail(SYMJET_INVALID, "%s has no event %s; it has %.*s", job->input.name,
		       job->options->event_type, (int)names.count, names.count ? names.at : "");
}

static enum symjet_result say_if_unmatched(const struct replay *replay)
{
	const struct options *options = replay->job->options;
	SJ_AUTO(unmatched_deinit) struct unmatched all = {0};
	for (unsigned i = 0; replay->kept && i < options->threads; i++) {
		if (replay->kept[i].has_matched)
			return SYMJET_OK;
		SJ_TRY(unmatched_merge(&all, &replay->kept[i].unmatched));
	}
	return unmatched_say(&all, options);
}

enum symjet_result read_recording(struct job *job)
{
	const struct options *options = job->options;
	SJ_AUTO(replay_deinit) struct replay replay = {.job = job};
	if (options_filter_samples(options) || options->pids.count)
		SJ_TRY_ALLOC(replay.kept = sj_zeroed_lines(options->threads * sizeof *replay.kept));
	output_linger_on_interrupt(!job->input.size && options->verb != RESOLVE);
	enum symjet_result result = symjet_recording_replay(
		job->sources.recording,
		&(struct symjet_replay){sizeof(struct symjet_replay), &replay, work, write_out,
					options->threads, !job->names_nothing && !replay.kept});
	output_linger_on_interrupt(false);
	if (result == SYMJET_OK && options->event_type)
		SJ_TRY(check_event_type_exists(job));
	succeeds(say_if_unmatched(&replay));
	return result;
}
