#include "io/perf/ahead.h"

#include "io/file.h"

// A stretch fills its block, except for LEAD bytes in front. Those take the first part of a record
// that began in the stretch before.
#define LEAD ((size_t)UINT16_MAX + 1)
#define STRETCH (SJ_PERF_BLOCK - sizeof(struct sj_perf_block) - LEAD)

enum symjet_result sj_perf_ahead_init(struct sj_perf_ahead *ahead, struct sj_perf_file *file,
				      const struct sj_perf_meta *meta,
				      struct sj_perf_blocks *blocks, unsigned threads)
{
	if (!file->stamp || meta->saves_stacks || meta->defers || meta->has_parts)
		return SYMJET_OK;
	size_t depth = SJ_MIN(threads + 1, SJ_PERF_MOST_AHEAD);
	*ahead = (struct sj_perf_ahead){file, meta, blocks, .lock = PTHREAD_MUTEX_INITIALIZER,
					.done = PTHREAD_COND_INITIALIZER};
	// The extra slot keeps the stretch whose guesses the reader is still using.
	SJ_TRY_ALLOC(ahead->ring = sj_zeroed_lines((depth + 1) * sizeof *ahead->ring));
	ahead->ring_size = depth + 1;
	ahead->depth = depth;
	return SYMJET_OK;
}

void sj_perf_ahead_deinit(struct sj_perf_ahead *ahead)
{
	for (size_t i = 0; i < ahead->ring_size; i++)
		free(ahead->ring[i].guesses.at);
	free(ahead->ring);
}

static struct sj_perf_stretch *stretch_at(const struct sj_perf_ahead *ahead, uint64_t number)
{
	return &ahead->ring[number % ahead->ring_size];
}

// Tries each multiple of 8 bytes, since records are aligned so. If memory runs out, the guessing
// just stops.
static void guess_samples(const struct sj_perf_meta *meta, struct sj_perf_stretch *stretch)
{
	const char *at = stretch->window.at, *end = stretch->window.end;
	while (end - at >= SJ_PERF_RECORD_HEADER && sj_vec_reserve(&stretch->guesses, 1)) {
		const struct sj_perf_record record = sj_perf_record_at(at, meta->swap);
		const struct sj_perf_event_type *type = NULL;
		if (record.type == SJ_PERF_SAMPLE && record.size >= SJ_PERF_RECORD_HEADER &&
		    record.size <= end - at && !(record.size % sizeof(uint64_t)))
			type = sj_perf_entry_of_sample(
				meta, at, &stretch->guesses.at[stretch->guesses.count]);
		if (SJ_UNLIKELY(!type)) {
			at += sizeof(uint64_t);
			continue;
		}
		stretch->guesses.count += sj_perf_is_plain(type);
		at += record.size;
	}
}

// Claims and reads the next planned stretch. The caller holds the lock, which is released during
// the read.
static void read_next(struct sj_perf_ahead *ahead)
{
	const struct sj_perf_file *file = ahead->file;
	struct sj_perf_stretch *stretch = stretch_at(ahead, ahead->claimed++);
	pthread_mutex_unlock(&ahead->lock);
	stretch->guesses.count = 0;
	stretch->is_whole =
		!sj_read_at(file->fd, file->name, stretch->offset, stretch->window.at, STRETCH) &&
		!sj_file_unchanged(file->fd, file->name, file->stamp);
	if (stretch->is_whole)
		guess_samples(ahead->meta, stretch);
	pthread_mutex_lock(&ahead->lock);
	stretch->is_done = true;
	pthread_cond_signal(&ahead->done);
}

void sj_perf_ahead_help(struct sj_perf_ahead *ahead)
{
	if (!ahead->ring)
		return;
	pthread_mutex_lock(&ahead->lock);
	while (ahead->claimed < ahead->planned)
		read_next(ahead);
	pthread_mutex_unlock(&ahead->lock);
}

static struct sj_perf_stretch *await_next(struct sj_perf_ahead *ahead)
{
	struct sj_perf_stretch *stretch = stretch_at(ahead, ahead->taken++);
	pthread_mutex_lock(&ahead->lock);
	while (!stretch->is_done)
		if (ahead->claimed < ahead->planned)
			read_next(ahead);
		else
			pthread_cond_wait(&ahead->done, &ahead->lock);
	pthread_mutex_unlock(&ahead->lock);
	return stretch;
}

void sj_perf_ahead_interrupt(struct sj_perf_ahead *ahead)
{
	if (!ahead->planned)
		return;
	while (ahead->taken < ahead->planned)
		sj_perf_window_close(&await_next(ahead)->window, ahead->blocks);
	ahead->depth = 0;
	ahead->guess = ahead->guesses_end = NULL;
}

static enum symjet_result plan(struct sj_perf_ahead *ahead)
{
	const struct sj_perf_file *file = ahead->file;
	for (size_t waiting; (waiting = ahead->planned - ahead->taken) < ahead->depth &&
			     (waiting + 1) * STRETCH <= file->end - file->offset;) {
		struct sj_perf_stretch *stretch = stretch_at(ahead, ahead->planned);
		SJ_TRY(sj_perf_window_reserve(&stretch->window, ahead->blocks, LEAD));
		stretch->window.at += LEAD;
		stretch->window.end = stretch->window.at + STRETCH;
		stretch->offset = file->offset + waiting * STRETCH;
		pthread_mutex_lock(&ahead->lock);
		stretch->is_done = false;
		ahead->planned++;
		pthread_mutex_unlock(&ahead->lock);
	}
	return SYMJET_OK;
}

enum symjet_result sj_perf_ahead_take(struct sj_perf_ahead *ahead, struct sj_perf_window *window,
				      size_t *count)
{
	*count = 0;
	ahead->guess = ahead->guesses_end = NULL;
	// The first read is left to the caller, since a file starts with records that change
	// `meta`.
	if (!ahead->depth || !window->block)
		return SYMJET_OK;
	SJ_TRY(plan(ahead));
	if (ahead->taken == ahead->planned)
		return SYMJET_OK;
	struct sj_perf_stretch *stretch = await_next(ahead);
	if (!stretch->is_whole) {
		sj_perf_window_close(&stretch->window, ahead->blocks);
		sj_perf_ahead_interrupt(ahead);
		return SYMJET_OK;
	}
	size_t rest = sj_perf_window_size(window);
	stretch->window.at = memcpy(stretch->window.at - rest, window->at, rest);
	sj_perf_window_close(window, ahead->blocks);
	*window = stretch->window;
	stretch->window = (struct sj_perf_window){0};
	ahead->guess = stretch->guesses.at;
	ahead->guesses_end = ahead->guess ? ahead->guess + stretch->guesses.count : NULL;
	ahead->file->offset += *count = STRETCH;
	return plan(ahead);
}

size_t sj_perf_ahead_samples(struct sj_perf_ahead *ahead, struct sj_perf_window *window,
			     size_t most, const struct sj_perf_entry **entries)
{
	const struct sj_perf_entry *guess = ahead->guess, *end = ahead->guesses_end;
	char *at = window->at;
	while (guess != end && guess->record < at)
		guess++;
	*entries = guess;
	size_t count = 0;
	for (; guess != end && guess->record == at && count < most; guess++, count++)
		at += guess->size;
	ahead->guess = guess;
	window->at = at;
	return count;
}
