// A recording, and its replay through the worker pool: intake.h is the read stage, and rows.h what
// a worker does before it calls the caller.
#include "engine/replay/recording.h"

#include <stdatomic.h>
#include <stdio.h>

#include "base/limits.h"
#include "engine/machine/retire.h"
#include "engine/replay/head_start.h"
#include "engine/replay/preload.h"
#include "engine/sync/threads.h"

struct symjet_recording {
	char *name;
	struct sj_intake intake;
	bool replayed;

	pthread_mutex_t lock; // guards `info`, and the reader's event types against changes
	struct symjet_recording_info info;
};

struct run {
	struct symjet_recording *recording;
	struct symjet_replay replay;
	struct sj_replay_chunk *chunks; // by slot
	struct sj_rows *rows;           // by worker
	struct sj_head_start head_start;
	struct sj_jit_turns jit_turns;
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
	sj_intake_deinit(&recording->intake);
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
	SJ_TRY(sj_perf_reader_init(&recording->intake.reader, options));
	sj_timeline_init(&recording->intake.timeline, engine, &recording->intake.reader);
	if (options->without_maps)
		sj_timeline_drop_maps(&recording->intake.timeline);
	recording->intake.reader.guard = guard;
	recording->intake.reader.guard_context = &recording->lock;
	return sj_kernel_files_read(&files, &recording->intake.timeline.kernel.files);
}

enum symjet_result symjet_recording_open(struct symjet_engine *engine,
					 const struct symjet_recording_options *given,
					 struct symjet_recording **out)
{
	struct symjet_recording_options options;
	SJ_TRY(sj_copy_in(&options, sizeof options, given));
	if (options.without_maps > 1)
		return sj_fail(SYMJET_INVALID, "without_maps is 0 or 1");
	struct symjet_recording *recording = calloc(1, sizeof *recording);
	SJ_TRY_ALLOC(recording);
	pthread_mutex_init(&recording->lock, NULL);
	recording->intake.reader.file.own_fd = -1;
	enum symjet_result result = start(recording, engine, &options);
	if (result != SYMJET_OK)
		symjet_recording_close(recording);
	else
		*out = recording;
	return result;
}

struct symjet_engine *sj_recording_engine(const struct symjet_recording *recording)
{
	return recording->intake.timeline.engine;
}

enum symjet_result symjet_recording_info(struct symjet_recording *recording,
					 struct symjet_recording_info *info)
{
	SJ_LOCKED(&recording->lock);
	recording->info.event_count = (uint32_t)recording->intake.reader.meta.event_types.count;
	return sj_copy_out(info, &recording->info, sizeof recording->info);
}

static enum symjet_stack_source stack_source(const struct sj_perf_event_type *type)
{
	if (type->is_off_cpu)
		return SYMJET_SOURCE_OFF_CPU;
	if (sj_perf_has_call_stack(type))
		return SYMJET_SOURCE_BRANCHES;
	if (type->fields & SJ_PERF_STACK_USER && type->fields & SJ_PERF_REGS_USER)
		return SYMJET_SOURCE_SAVED;
	if (type->fields & SJ_PERF_CALLCHAIN)
		return type->defers ? SYMJET_SOURCE_DEFERRED : SYMJET_SOURCE_CHAIN;
	return SYMJET_SOURCE_NONE;
}

enum symjet_result symjet_recording_event(struct symjet_recording *recording, uint32_t number,
					  struct symjet_event_type *out)
{
	SJ_LOCKED(&recording->lock);
	if (number >= recording->intake.reader.meta.event_types.count)
		return sj_fail(SYMJET_NOT_FOUND, "%s has no event %u", recording->name, number);
	const struct sj_perf_event_type *type =
		recording->intake.reader.meta.event_types.at[number];
	struct symjet_event_type described = {
		.has_time = type->fields & SJ_PERF_TIME,
		.has_cpu = type->fields & SJ_PERF_CPU,
		.has_period = type->fields & (SJ_PERF_PERIOD | SJ_PERF_READ) || type->is_off_cpu,
		.has_stacks = stack_source(type) != SYMJET_SOURCE_NONE,
		.stack_size = type->fields & SJ_PERF_STACK_USER ? type->stack_size : 0,
		.period = type->frequency ? 0 : type->fixed_period,
		.frequency = type->frequency,
		.stack_source = stack_source(type),
	};
	snprintf(described.name, sizeof described.name, "%s", type->name);
	return sj_copy_out(out, &described, sizeof described);
}

static uint64_t clock_origin(const struct sj_perf_meta *meta, uint64_t last_time)
{
	uint64_t wall = meta->clock.is_known ? meta->clock.wall_ns : meta->written,
		 time = meta->clock.is_known ? meta->clock.clock_ns : last_time;
	// With CLOCK_REALTIME itself the origin is 0, which must not read as unknown.
	return wall > time ? wall - time : meta->clock.is_known;
}

static enum symjet_result read_chunk(void *context, unsigned slot, bool *end)
{
	struct run *run = context;
	struct sj_intake *intake = &run->recording->intake;
	const struct sj_perf_reader *reader = &intake->reader;
	sj_intake_let_go(intake, &run->chunks[slot]);
	if (!sj_head_start_take(&run->head_start, &run->chunks[slot])) {
		SJ_TRY(sj_timeline_retire(
			&intake->timeline,
			atomic_load_explicit(&run->written_clock, memory_order_acquire)));
		SJ_TRY(sj_intake_fill(intake, &run->chunks[slot], end));
	}

	SJ_LOCKED(&run->recording->lock);
	struct symjet_recording_info *info = &run->recording->info;
	info->bytes_read = sj_perf_reader_progress(reader);
	sj_perf_omissions_tell(&reader->omissions, info);
	info->late_samples = intake->timeline.late_samples;
	info->has_clock_data = reader->meta.clock.is_known;
	info->clock_origin = clock_origin(&reader->meta, intake->timeline.last_time);
	return *end && reader->fault ? sj_fail(reader->fault, "%s", reader->message) : SYMJET_OK;
}

static enum symjet_result work_on_chunk(void *context, unsigned slot, unsigned worker)
{
	struct run *run = context;
	struct symjet_samples samples;
	SJ_TRY(sj_rows_fill(&run->rows[worker], &run->chunks[slot], &samples));
	SJ_TRY(run->replay.work(run->replay.context, &samples, slot, worker));
	sj_perf_ahead_help(&run->recording->intake.reader.ahead);
	return SYMJET_OK;
}

static void count_stack_ends(struct symjet_recording *recording,
			     const struct sj_replay_chunk *chunk)
{
	SJ_LOCKED(&recording->lock);
	uint64_t *ends = recording->info.stack_ends;
	for (size_t i = 0; i < SYMJET_STACK_END_COUNT; i++)
		ends[i] += chunk->stack_ends[i];
	recording->info.raw_stacks = ends[SYMJET_STACK_OTHER_CPU] + ends[SYMJET_STACK_NO_REGISTERS];
}

static enum symjet_result write_chunk(void *context, unsigned slot)
{
	struct run *run = context;
	count_stack_ends(run->recording, &run->chunks[slot]);
	if (run->replay.write)
		SJ_TRY(run->replay.write(run->replay.context, slot));
	atomic_store_explicit(&run->written_clock, run->chunks[slot].clock, memory_order_release);
	return SYMJET_OK;
}

static void run_deinit(struct run *run)
{
	for (size_t i = 0; run->chunks && i < SYMJET_POOL_SLOTS(run->replay.threads); i++)
		sj_replay_chunk_deinit(&run->chunks[i]);
	sj_head_start_deinit(&run->head_start);
	for (size_t i = 0; run->rows && i < run->replay.threads; i++)
		sj_rows_deinit(&run->rows[i]);
	free(run->chunks);
	free(run->rows);
}

static enum symjet_result replay_on(struct symjet_engine *engine, struct run *run)
{
	SJ_TRY(sj_retire_all(engine));
	run->recording->replayed = true;
	run->recording->intake.timeline.has_threads = run->replay.threads > 1;
	struct sj_perf_reader *reader = &run->recording->intake.reader;
	SJ_TRY(sj_perf_reader_share(reader, run->replay.threads));
	for (unsigned i = 0; i < run->replay.threads; i++)
		run->rows[i] = (struct sj_rows){
			.stacks = {reader->meta.swap, .reads.file = &reader->file,
				   .unwinder.engine = engine},
			.dating = {engine, &run->jit_turns, .swap = reader->meta.swap}};
	SJ_AUTO(sj_preloaded_deinit) struct sj_preloaded preloaded = {0};
	if (run->replay.preload && run->replay.threads > 1)
		sj_preload_clock(&engine->site, &run->recording->intake.timeline.survey,
				 &preloaded);
	if (run->replay.preload)
		SJ_TRY(sj_preload_listed(engine, &reader->meta, &preloaded));
	SJ_TRY(sj_head_start_run(&run->head_start, &run->recording->intake, run->rows,
				 run->replay.threads));
	return symjet_pool_run(&(struct symjet_pool){sizeof(struct symjet_pool), run, read_chunk,
						     work_on_chunk, write_chunk,
						     run->replay.threads, 0});
}

enum symjet_result symjet_recording_replay(struct symjet_recording *recording,
					   const struct symjet_replay *replay)
{
	SJ_AUTO(run_deinit)
	struct run run = {.recording = recording,
			  .jit_turns = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, 0}};
	SJ_TRY(sj_copy_in(&run.replay, sizeof run.replay, replay));
	unsigned threads = run.replay.threads;
	if (recording->replayed || !run.replay.work || !threads || threads > SJ_MAX_THREADS)
		return sj_fail(
			SYMJET_INVALID,
			"a recording is replayed once, with a work stage and 1 to %d threads",
			SJ_MAX_THREADS);
	SJ_TRY_ALLOC(
		(run.chunks = sj_zeroed_lines(SYMJET_POOL_SLOTS(threads) * sizeof *run.chunks)) &&
		(run.rows = sj_zeroed_lines(threads * sizeof *run.rows)));
	struct symjet_engine *engine = recording->intake.timeline.engine;
	if (atomic_exchange(&engine->is_replaying, true))
		return sj_fail(SYMJET_INVALID, "an engine replays one recording at a time");
	enum symjet_result result = replay_on(engine, &run);
	engine->is_replaying = false;
	return result;
}
