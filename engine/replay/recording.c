// Replaying a recording through the worker pool. The read stage orders records and
// applies changes; workers parse the samples' stacks and call the caller.
#include <stdatomic.h>
#include <stdio.h>

#include "base/limits.h"
#include "engine/machine/retire.h"
#include "engine/replay/preload.h"
#include "engine/replay/timeline.h"
#include "engine/resolve/samples.h"
#include "engine/sync/threads.h"
#include "io/perf/reader.h"

// With its columns, frames and text, a chunk of this many rows stays in L2.
enum {
	CHUNK_ROWS = 4096,
	CHUNK_CHANGES = 4096
};

struct symjet_recording {
	char *name;
	struct sj_perf_reader reader;
	struct sj_timeline timeline;
	bool replayed;
	uint64_t samples, raw_stacks;
	SJ_VEC(struct sj_sampled) sampled; // of the chunk being read
	struct sj_map counted;             // a counter's id to its last value

	pthread_mutex_t lock; // guards `info`, and the reader's event types against changes
	struct symjet_recording_info info;
};

struct raw_sample {
	const char *record; // held
	const struct sj_perf_event_type *type;
	uint64_t time; // the engine's
	uint64_t epoch;
	bool is_late;
};

struct chunk {
	_Alignas(64) SJ_VEC(struct raw_sample) raw;
	SJ_VEC(struct symjet_sample) samples;
	size_t most_rows;
	uint64_t clock; // when it was begun
};

struct columns {
	_Alignas(64) SJ_VEC(uint64_t) addrs, times;
	SJ_VEC(uint32_t) pids, flags;
};

struct run {
	struct symjet_recording *recording;
	struct symjet_replay replay;
	struct chunk *chunks;    // by slot
	struct columns *columns; // by worker
	// The write stage's release store pairs with the read stage's acquire load.
	_Atomic uint64_t written_clock;
};

static void guard(void *context, bool locked)
{
	(locked ? pthread_mutex_lock : pthread_mutex_unlock)(context);
}

void symjet_recording_close(struct symjet_recording *recording)
{
	if (!recording)
		return;
	sj_timeline_deinit(&recording->timeline);
	sj_perf_reader_deinit(&recording->reader);
	free(recording->sampled.at);
	sj_map_deinit(&recording->counted);
	free(recording->name);
	free(recording);
}

static enum symjet_result start(struct symjet_recording *recording, struct symjet_engine *engine,
				struct symjet_recording_options *options)
{
	struct symjet_kernel files = {0};
	if (options->kernel)
		SJ_TRY(sj_copy_in(&files, sizeof files, options->kernel));
	SJ_TRY_ALLOC(options->name = recording->name =
			     strdup(options->name ? options->name : "the recording"));
	SJ_TRY(sj_perf_reader_init(&recording->reader, options));
	sj_timeline_init(&recording->timeline, engine, &recording->reader);
	recording->reader.guard = guard;
	recording->reader.guard_context = &recording->lock;
	return sj_kernel_files_read(&files, &recording->timeline.kernel.files);
}

enum symjet_result symjet_recording_open(struct symjet_engine *engine,
					 const struct symjet_recording_options *given,
					 struct symjet_recording **out)
{
	struct symjet_recording_options options;
	SJ_TRY(sj_copy_in(&options, sizeof options, given));
	if (options.reserved)
		return sj_fail(SYMJET_INVALID, "a reserved field is set");
	struct symjet_recording *recording = calloc(1, sizeof *recording);
	SJ_TRY_ALLOC(recording);
	pthread_mutex_init(&recording->lock, NULL);
	recording->reader.file.spool = -1;
	enum symjet_result result = start(recording, engine, &options);
	if (result != SYMJET_OK)
		symjet_recording_close(recording);
	else
		*out = recording;
	return result;
}

enum symjet_result symjet_recording_info(struct symjet_recording *recording,
					 struct symjet_recording_info *info)
{
	SJ_LOCKED(&recording->lock);
	recording->info.event_count = (uint32_t)recording->reader.meta.event_types.count;
	return sj_copy_out(info, &recording->info, sizeof recording->info);
}

enum symjet_result symjet_recording_event(struct symjet_recording *recording, uint32_t number,
					  struct symjet_event_type *out)
{
	SJ_LOCKED(&recording->lock);
	if (number >= recording->reader.meta.event_types.count)
		return sj_fail(SYMJET_NOT_FOUND, "%s has no event %u", recording->name, number);
	const struct sj_perf_event_type *type = recording->reader.meta.event_types.at[number];
	struct symjet_event_type described = {
		.has_time = type->fields & SJ_PERF_TIME,
		.has_cpu = type->fields & SJ_PERF_CPU,
		.has_period = type->fields & SJ_PERF_PERIOD,
		.has_stacks = type->fields & SJ_PERF_CALLCHAIN,
	};
	snprintf(described.name, sizeof described.name, "%s", type->name);
	return sj_copy_out(out, &described, sizeof described);
}

static enum symjet_result add_sample(struct symjet_recording *recording, struct chunk *chunk,
				     const struct sj_perf_entry *entry)
{
	struct sj_timeline *timeline = &recording->timeline;
	const struct sj_perf_event_type *type =
		recording->reader.meta.event_types.at[entry->event_type];
	uint64_t time = sj_timeline_sample(timeline, entry->time);
	const struct sj_task *task =
		sj_tasks_get(&timeline->tasks, entry->pid, entry->tid, timeline->clock);
	SJ_TRY_ALLOC(
		task && sj_vec_reserve(&chunk->samples, 1) &&
		sj_vec_push(&chunk->raw, (struct raw_sample){entry->record, type, time,
							     timeline->epoch, timeline->was_late}));
	struct symjet_sample *sample = &chunk->samples.at[chunk->samples.count++];
	*sample = (struct symjet_sample){.number = recording->samples++,
					 .time = entry->time,
					 .pid = entry->pid,
					 .tid = entry->tid,
					 .event = entry->event_type};
	memcpy(sample->comm, task->comm, sizeof sample->comm);
	chunk->most_rows += entry->rows;
	recording->raw_stacks += !!(type->fields & SJ_PERF_STACK_USER);
	return SYMJET_OK;
}

// Under `perf record -e '{a,b}:S'` only the leader samples. Each member gets a sample
// there too, whose period is how far it has counted since the last.
static enum symjet_result add_group(struct symjet_recording *recording, struct chunk *chunk,
				    const struct sj_perf_entry *entry)
{
	const struct sj_perf_meta *meta = &recording->reader.meta;
	const struct sj_perf_event_type *leader = meta->event_types.at[entry->event_type];
	SJ_TRY(add_sample(recording, chunk, entry));
	if (!(leader->fields & SJ_PERF_READ))
		return SYMJET_OK;
	size_t stride;
	struct sj_cursor counters = sj_perf_counters(
		leader, sj_perf_record_at(entry->record, meta->swap).body, &stride);
	for (const char *bytes; (bytes = sj_take(&counters, stride));) {
		struct sj_cursor counter = sj_cursor_of(bytes, stride, meta->swap);
		uint64_t value = sj_take_u64(&counter), id = sj_take_u64(&counter),
			 number = sj_map_get(&meta->event_type_by_id, id);
		uint64_t before = sj_map_get(&recording->counted, id);
		if (!number || number - 1 == entry->event_type || value == before)
			continue;
		SJ_TRY_ALLOC(sj_map_set(&recording->counted, id, value));
		SJ_TRY(add_sample(recording, chunk, entry));
		sj_perf_hold(entry->record);
		struct symjet_sample *sample = &chunk->samples.at[chunk->samples.count - 1];
		sample->event = (uint32_t)number - 1;
		sample->period = value > before ? value - before : value;
	}
	return SYMJET_OK;
}

static enum symjet_result add_change(struct symjet_recording *recording,
				     const struct sj_perf_entry *entry)
{
	struct sj_perf_change change;
	sj_perf_change_parse(sj_perf_record_at(entry->record, recording->reader.meta.swap),
			     &change);
	SJ_TRY(sj_timeline_change(&recording->timeline, &change, entry->time));
	sj_perf_let_go(&recording->reader.stream, entry->record);
	return SYMJET_OK;
}

static int compare_times(const void *a, const void *b)
{
	return SJ_ORDER(*(const uint64_t *)a, *(const uint64_t *)b);
}

// JIT code changes without a record. The samples tell the engine what they show of that, and
// those on either side of a change get different epochs.
static enum symjet_result date_jit_code(struct symjet_recording *recording, struct chunk *chunk)
{
	const struct sj_timeline *timeline = &recording->timeline;
	size_t count = 0;
	SJ_TRY_ALLOC(sj_vec_reserve(&recording->sampled, chunk->raw.count));
	for (size_t i = 0; i < chunk->raw.count; i++) {
		const struct raw_sample *raw = &chunk->raw.at[i];
		struct sj_perf_record record = sj_perf_record_at(raw->record, timeline->meta->swap);
		struct sj_cursor ip = sj_perf_word(record.body, raw->type->ip_at);
		if ((record.misc & SJ_PERF_MODE) == SJ_PERF_MODE_USER && !raw->is_late)
			recording->sampled.at[count++] = (struct sj_sampled){
				sj_take_u64(&ip), raw->time, chunk->samples.at[i].pid};
	}
	SJ_AUTO_FREE sj_turns turns = {0};
	SJ_TRY(sj_note_samples(timeline->engine, recording->sampled.at, count, &turns));
	sj_vec_sort(&turns, compare_times);
	for (size_t i = 0, passed = 0; i < chunk->raw.count; i++) {
		while (passed < turns.count && turns.at[passed] < chunk->raw.at[i].time)
			passed++;
		chunk->raw.at[i].epoch += timeline->has_jitdump ? i : passed;
	}
	return SYMJET_OK;
}

static enum symjet_result fill(struct symjet_recording *recording, struct chunk *chunk, bool *end)
{
	struct sj_perf_reader *reader = &recording->reader;
	// Chunks also end after many changes, so that history can be retired without samples.
	size_t changes = 0;
	while (chunk->most_rows < CHUNK_ROWS &&
	       (changes < CHUNK_CHANGES ||
		recording->timeline.kernel.state == SJ_KERNEL_UNPLANNED)) {
		const struct sj_perf_entry *entry = sj_perf_order_take(&reader->order);
		if (!entry) {
			SJ_TRY(sj_perf_reader_advance(reader, !chunk->raw.count));
			if (!(entry = sj_perf_order_take(&reader->order)))
				break;
		}
		if (SJ_UNLIKELY(entry->time > recording->timeline.epilogue_due))
			SJ_TRY(sj_timeline_catch_up(&recording->timeline, entry->time));
		changes += !entry->rows;
		SJ_TRY(entry->rows ? add_group(recording, chunk, entry)
				   : add_change(recording, entry));
	}
	*end = !chunk->raw.count && changes < CHUNK_CHANGES;
	if (*end)
		return SYMJET_OK;
	SJ_TRY(sj_timeline_flush(&recording->timeline));
	return recording->timeline.may_have_jit ? date_jit_code(recording, chunk) : SYMJET_OK;
}

static enum symjet_result read_chunk(void *context, unsigned slot, bool *end)
{
	struct run *run = context;
	struct symjet_recording *recording = run->recording;
	struct sj_perf_reader *reader = &recording->reader;
	struct chunk *chunk = &run->chunks[slot];
	SJ_EACH (raw, &chunk->raw)
		sj_perf_let_go(&reader->stream, raw->record);
	chunk->raw.count = chunk->samples.count = chunk->most_rows = 0;
	chunk->clock = recording->timeline.clock;
	SJ_TRY(sj_timeline_retire(&recording->timeline,
				  atomic_load_explicit(&run->written_clock, memory_order_acquire)));
	SJ_TRY(fill(recording, chunk, end));

	SJ_LOCKED(&recording->lock);
	recording->info = (struct symjet_recording_info){
		.bytes_read = reader->file.offset,
		.lost_records = reader->lost_records,
		.lost_samples = reader->lost_samples,
		.raw_stacks = recording->raw_stacks,
		.late_samples = recording->timeline.late_samples,
	};
	return *end && reader->fault ? sj_fail(reader->fault, "%s", reader->message) : SYMJET_OK;
}

// A thread's stack changes mostly at its top from one sample to the next.
static void find_shared_rows(const struct chunk *chunk, const struct columns *columns,
			     uint32_t index, uint32_t like)
{
	struct symjet_sample *sample = &chunk->samples.at[index];
	const struct symjet_sample *earlier = &chunk->samples.at[like];
	if (like == index || earlier->pid != sample->pid ||
	    chunk->raw.at[like].epoch != chunk->raw.at[index].epoch)
		return;
	const uint64_t *addrs = columns->addrs.at;
	const uint32_t *flags = columns->flags.at;
	size_t end = sample->first + sample->depth, other_end = earlier->first + earlier->depth,
	       shared = 0;
	for (size_t most = SJ_MIN(sample->depth, earlier->depth); shared < most; shared++)
		if ((addrs[end - 1 - shared] ^ addrs[other_end - 1 - shared]) |
		    (flags[end - 1 - shared] ^ flags[other_end - 1 - shared]))
			break;
	sample->shared = (uint32_t)shared;
	sample->like = like;
}

static enum symjet_result work_on_chunk(void *context, unsigned slot, unsigned worker)
{
	struct run *run = context;
	struct chunk *chunk = &run->chunks[slot];
	struct columns *columns = &run->columns[worker];
	size_t most = chunk->most_rows, count = chunk->raw.count;
	SJ_TRY_ALLOC(sj_vec_reserve(&columns->addrs, most) &&
		     sj_vec_reserve(&columns->times, most) &&
		     sj_vec_reserve(&columns->pids, most) && sj_vec_reserve(&columns->flags, most));
	const bool swap = run->recording->reader.meta.swap;
	uint32_t rows = 0, latest[256] = {0}; // each thread's sample, by a hash of its id
	for (size_t i = 0; i < count; i++) {
		const struct raw_sample *raw = &chunk->raw.at[i];
		struct symjet_sample *sample = &chunk->samples.at[i];
		const char *later = chunk->raw.at[SJ_MIN(i + 4, count - 1)].record;
		for (size_t line = 0; line < 4; line++)
			__builtin_prefetch(later + 64 * line);
		struct sj_perf_record record = sj_perf_record_at(raw->record, swap);
		const uint32_t pid = sample->pid,
			       depth = sj_perf_sample_parse(raw->type, &record, sample,
							    columns->addrs.at + rows,
							    columns->flags.at + rows);
		const uint64_t time = raw->time;
		uint32_t *pids = columns->pids.at + rows;
		uint64_t *times = columns->times.at + rows;
		for (size_t row = 0; row < depth; row++) {
			pids[row] = pid;
			times[row] = time;
		}
		sample->first = rows;
		rows += sample->depth = depth;
		uint32_t *of_thread = &latest[sample->tid % SJ_COUNT(latest)];
		find_shared_rows(chunk, columns, (uint32_t)i, *of_thread);
		*of_thread = (uint32_t)i;
	}
	struct symjet_samples samples = {
		.count = count,
		.at = chunk->samples.at,
		.batch = {.size = sizeof samples.batch,
			  .count = rows,
			  .addrs = columns->addrs.at,
			  .pids = columns->pids.at,
			  .flags = columns->flags.at,
			  .times = columns->times.at},
	};
	return run->replay.work(run->replay.context, &samples, slot, worker);
}

static enum symjet_result write_chunk(void *context, unsigned slot)
{
	struct run *run = context;
	if (run->replay.write)
		SJ_TRY(run->replay.write(run->replay.context, slot));
	atomic_store_explicit(&run->written_clock, run->chunks[slot].clock, memory_order_release);
	return SYMJET_OK;
}

static void run_deinit(struct run *run)
{
	for (size_t i = 0; run->chunks && i < SYMJET_POOL_SLOTS(run->replay.threads); i++) {
		free(run->chunks[i].raw.at);
		free(run->chunks[i].samples.at);
	}
	for (size_t i = 0; run->columns && i < run->replay.threads; i++) {
		free(run->columns[i].addrs.at);
		free(run->columns[i].times.at);
		free(run->columns[i].pids.at);
		free(run->columns[i].flags.at);
	}
	free(run->chunks);
	free(run->columns);
}

static enum symjet_result replay_on(struct symjet_engine *engine, struct run *run)
{
	SJ_TRY(sj_retire_all(engine));
	run->recording->replayed = true;
	SJ_AUTO(sj_preloaded_deinit) struct sj_preloaded preloaded = {0};
	if (run->replay.preload)
		SJ_TRY(sj_preload_listed(engine, &run->recording->reader.meta, &preloaded));
	return symjet_pool_run(&(struct symjet_pool){sizeof(struct symjet_pool), run, read_chunk,
						     work_on_chunk, write_chunk,
						     run->replay.threads, 0});
}

enum symjet_result symjet_recording_replay(struct symjet_recording *recording,
					   const struct symjet_replay *replay)
{
	SJ_AUTO(run_deinit) struct run run = {.recording = recording};
	SJ_TRY(sj_copy_in(&run.replay, sizeof run.replay, replay));
	unsigned threads = run.replay.threads;
	if (recording->replayed || !run.replay.work || !threads || threads > SJ_MAX_THREADS)
		return sj_fail(
			SYMJET_INVALID,
			"a recording is replayed once, with a work stage and 1 to %d threads",
			SJ_MAX_THREADS);
	SJ_TRY_ALLOC(
		(run.chunks = sj_zeroed_lines(SYMJET_POOL_SLOTS(threads) * sizeof *run.chunks)) &&
		(run.columns = sj_zeroed_lines(threads * sizeof *run.columns)));
	struct symjet_engine *engine = recording->timeline.engine;
	if (atomic_exchange(&engine->is_replaying, true))
		return sj_fail(SYMJET_INVALID, "an engine replays one recording at a time");
	enum symjet_result result = replay_on(engine, &run);
	engine->is_replaying = false;
	return result;
}
