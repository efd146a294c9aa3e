// The library pushes samples, and Arrow's readers pull. Workers copy each chunk's stacks, and
// the write stage names them into the growing batch, while their maps are still known. One full
// batch may wait for Python; with a second, the replay waits.
#include "replay.h"

#include "base/vec.h"
#include "engine/sync/threads.h"
#include "failure.h"

struct chunk {
	SJ_VEC(struct symjet_sample) samples;
	SJ_VEC(uint64_t) addrs, times;
	SJ_VEC(uint32_t) pids, flags;
	size_t rows;
};

struct sjpy_replay {
	struct sjpy_replay_options options;
	struct chunk *chunks;             // by slot
	struct symjet_counter **counters; // by worker, while a profile counts
	pthread_t thread;

	pthread_mutex_t lock; // guards the rest
	pthread_cond_t changed;
	struct symjet_recording *recording;
	struct sjpy_batch *full;
	struct sjpy_batch *growing; // NULL while the write stage has it
	bool is_stopping, has_ended;
	enum symjet_result result;
	struct sjpy_failure failure;
};

static void announce(struct sjpy_replay *replay)
{
	pthread_cond_broadcast(&replay->changed);
	// A pipe that is full has news enough.
	(void)!write(replay->options.news_fd, "", 1);
}

static enum symjet_result copy_chunk(void *context, const struct symjet_samples *samples,
				     unsigned slot, unsigned worker)
{
	(void)worker;
	struct chunk *chunk = &((struct sjpy_replay *)context)->chunks[slot];
	const struct symjet_batch *from = &samples->batch;
	size_t rows = 0;
	for (size_t i = 0; i < samples->count; i++)
		rows += samples->at[i].depth;
	chunk->samples.count = chunk->rows = 0;
	SJ_TRY_ALLOC(sj_vec_reserve(&chunk->samples, samples->count) &&
		     sj_vec_reserve(&chunk->addrs, rows) && sj_vec_reserve(&chunk->times, rows) &&
		     sj_vec_reserve(&chunk->pids, rows) && sj_vec_reserve(&chunk->flags, rows));
	for (size_t i = 0, to = 0; i < samples->count; i++) {
		const struct symjet_sample sample = chunk->samples.at[i] = samples->at[i];
		for (size_t row = sample.first; row < sample.first + sample.depth; row++, to++) {
			chunk->addrs.at[to] = from->addrs[row];
			chunk->times.at[to] = from->times ? from->times[row] : from->time;
			chunk->pids.at[to] = from->pids ? from->pids[row] : from->pid;
			chunk->flags.at[to] = from->flags ? from->flags[row] : from->flag;
		}
	}
	chunk->samples.count = samples->count;
	chunk->rows = rows;
	return SYMJET_OK;
}

// Takes the growing batch, or hands that over and gives NULL if the chunk does not fit in it.
static enum symjet_result take_room(struct sjpy_replay *replay, const struct chunk *chunk,
				    struct sjpy_batch **batch)
{
	SJ_LOCKED(&replay->lock);
	while (!replay->is_stopping && replay->growing &&
	       !sjpy_batch_has_room(replay->growing, chunk->samples.count, chunk->rows)) {
		if (replay->full) {
			pthread_cond_wait(&replay->changed, &replay->lock);
		} else {
			replay->full = SJ_TAKE(replay->growing);
			announce(replay);
		}
	}
	if (replay->is_stopping)
		return sj_fail(SYMJET_STOPPED, "the recording is closed");
	*batch = SJ_TAKE(replay->growing);
	return SYMJET_OK;
}

#define COLUMN(vec) \
	{ \
		.values = (const char *)(vec).at, .stride = sizeof *(vec).at, \
		.width = sizeof *(vec).at \
	}

static enum symjet_result name_chunk(void *context, unsigned slot)
{
	struct sjpy_replay *replay = context;
	const struct sjpy_replay_options *options = &replay->options;
	const struct chunk *chunk = &replay->chunks[slot];
	struct sjpy_batch *batch;
	SJ_TRY(take_room(replay, chunk, &batch));
	size_t needed = SJ_MAX(chunk->samples.count, chunk->rows);
	if (!batch && !needed)
		return SYMJET_OK;
	if (!batch)
		SJ_TRY_ALLOC(batch = sjpy_batch_create(options->engine, options->wanted,
						       SJ_MAX(options->batch_rows, needed)));
	const struct sjpy_input rows = {chunk->rows, COLUMN(chunk->addrs), COLUMN(chunk->pids),
					COLUMN(chunk->flags), COLUMN(chunk->times)};
	enum symjet_result result =
		sjpy_batch_append(batch, chunk->samples.at, chunk->samples.count, &rows);
	if (result != SYMJET_OK) {
		struct sjpy_failure failure;
		sjpy_fail(&failure, result, sjpy_query_error(batch->query));
		sjpy_batch_destroy(batch);
		return sj_fail(result, "%s", failure.message);
	}
	SJ_LOCKED(&replay->lock);
	replay->growing = batch;
	return SYMJET_OK;
}

static bool is_stopping(struct sjpy_replay *replay)
{
	SJ_LOCKED(&replay->lock);
	return replay->is_stopping;
}

static enum symjet_result count_chunk(void *context, const struct symjet_samples *samples,
				      unsigned slot, unsigned worker)
{
	(void)slot;
	struct sjpy_replay *replay = context;
	struct symjet_counter **counter = &replay->counters[worker];
	if (is_stopping(replay))
		return sj_fail(SYMJET_STOPPED, "the recording is closed");
	if (!*counter)
		SJ_TRY(symjet_counter_create(replay->options.profile, replay->options.engine,
					     replay->recording, counter));
	return symjet_counter_add(*counter, samples, NULL);
}

static enum symjet_result open_and_replay(struct sjpy_replay *replay)
{
	struct symjet_recording *recording;
	SJ_TRY(symjet_recording_open(replay->options.engine, replay->options.recording,
				     &recording));
	pthread_mutex_lock(&replay->lock);
	replay->recording = recording;
	announce(replay);
	pthread_mutex_unlock(&replay->lock);
	const bool counts = replay->options.profile;
	if (counts)
		SJ_TRY_ALLOC(replay->counters = calloc(replay->options.threads,
						       sizeof(struct symjet_counter *)));
	const struct symjet_replay stages = {.size = sizeof stages,
					     .context = replay,
					     .work = counts ? count_chunk : copy_chunk,
					     .write = counts ? NULL : name_chunk,
					     .threads = replay->options.threads,
					     .preload = replay->options.preload};
	return symjet_recording_replay(recording, &stages);
}

static void *run(void *context)
{
	struct sjpy_replay *replay = context;
	enum symjet_result result = sjpy_check(&replay->failure, open_and_replay(replay));
	for (size_t i = 0; replay->counters && i < replay->options.threads; i++)
		symjet_counter_destroy(replay->counters[i]);
	free(replay->counters);
	SJ_LOCKED(&replay->lock);
	replay->result = result;
	replay->has_ended = true;
	announce(replay);
	return NULL;
}

enum symjet_result sjpy_replay_start(const struct sjpy_replay_options *options,
				     struct sjpy_replay **out)
{
	SJ_AUTO_FREE struct sjpy_replay *replay = malloc(sizeof *replay);
	SJ_AUTO_FREE struct chunk *chunks =
		calloc(SYMJET_POOL_SLOTS(options->threads), sizeof *chunks);
	SJ_TRY_ALLOC(replay && chunks);
	*replay = (struct sjpy_replay){.options = *options,
				       .chunks = chunks,
				       .lock = PTHREAD_MUTEX_INITIALIZER,
				       .changed = PTHREAD_COND_INITIALIZER};
	SJ_TRY(sj_thread_start(&replay->thread, run, replay, false));
	chunks = NULL;
	*out = SJ_TAKE(replay);
	return SYMJET_OK;
}

void sjpy_replay_stop(struct sjpy_replay *replay)
{
	SJ_LOCKED(&replay->lock);
	replay->is_stopping = true;
	announce(replay);
	while (!replay->has_ended)
		pthread_cond_wait(&replay->changed, &replay->lock);
}

void sjpy_replay_destroy(struct sjpy_replay *replay)
{
	sjpy_replay_stop(replay);
	pthread_join(replay->thread, NULL);
	sjpy_batch_destroy(replay->full);
	sjpy_batch_destroy(replay->growing);
	symjet_recording_close(replay->recording);
	for (size_t i = 0; i < SYMJET_POOL_SLOTS(replay->options.threads); i++) {
		const struct chunk *chunk = &replay->chunks[i];
		free(chunk->samples.at);
		free(chunk->addrs.at);
		free(chunk->times.at);
		free(chunk->pids.at);
		free(chunk->flags.at);
	}
	free(replay->chunks);
	free(replay);
}

void sjpy_replay_take(struct sjpy_replay *replay, enum sjpy_take take,
		      struct sjpy_progress *progress)
{
	SJ_LOCKED(&replay->lock);
	*progress = (struct sjpy_progress){.recording = replay->recording};
	if (take != SJPY_TAKE_NOTHING && replay->full)
		progress->batch = SJ_TAKE(replay->full);
	else if (take == SJPY_TAKE_ANY || (take == SJPY_TAKE_FULL && replay->has_ended))
		progress->batch = SJ_TAKE(replay->growing);
	if (progress->batch) {
		pthread_cond_broadcast(&replay->changed);
	} else if (replay->has_ended && !replay->full && !replay->growing) {
		progress->has_ended = true;
		progress->result = replay->result;
		progress->message = replay->failure.message;
	}
}
