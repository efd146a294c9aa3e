#include "engine/replay/head_start.h"

#include <stdio.h>

#include "engine/sync/threads.h"

enum {
	MOST_CHUNKS = 256,
	MOST_SAMPLES = 32768,
	MOST_BYTES = 96 << 20, // of stacks, whose rows mostly take a fiftieth of that
};

struct run {
	struct sj_head_start *start;
	struct sj_intake *intake;
	struct sj_rows *rows;
	unsigned threads;
	struct sj_replay_chunk **in_slot;
	size_t bytes;
	bool is_short_handed;   // the pool runs with one thread less, for the planner
	atomic_bool is_planned; // only a hint that the pool can have that thread back
	bool is_complete;

	// Until the planner's thread is joined, it owns these, and the kernel's evidence and files.
	bool has_planner;
	pthread_t planner;
	struct sj_prepared_kernel kernel;
	enum symjet_result planned;
	char message[SJ_MESSAGE_MAX];
};

void sj_head_start_deinit(struct sj_head_start *start)
{
	for (size_t i = start->taken; start->chunks && i < MOST_CHUNKS; i++)
		sj_replay_chunk_deinit(&start->chunks[i]);
	free(start->chunks);
}

static void run_deinit(struct run *run)
{
	sj_prepared_kernel_deinit(&run->kernel);
	free(run->in_slot);
}

static void *plan_kernel(void *context)
{
	struct run *run = context;
	struct sj_timeline *timeline = &run->intake->timeline;
	run->planned = sj_kernel_plan_init(&run->kernel.plan, &timeline->engine->site.paths,
					   &timeline->kernel.evidence, &timeline->kernel.files);
	if (run->planned == SYMJET_OK)
		run->planned = sj_kernel_make_tables(timeline->engine, &run->kernel);
	snprintf(run->message, sizeof run->message, "%s", symjet_last_error());
	run->is_planned = true;
	return NULL;
}

static enum symjet_result read_chunk(void *context, unsigned slot, bool *end)
{
	struct run *run = context;
	struct sj_head_start *start = run->start;
	const struct sj_recorded_kernel *kernel = &run->intake->timeline.kernel;
	if (run->in_slot[slot])
		sj_intake_let_go(run->intake, run->in_slot[slot]);
	run->is_complete = start->count == MOST_CHUNKS || run->bytes >= MOST_BYTES ||
			   run->intake->samples >= MOST_SAMPLES ||
			   (start->count && kernel->state != SJ_KERNEL_POSTPONED);
	if ((*end = run->is_complete || (run->is_short_handed && run->is_planned)))
		return SYMJET_OK;
	run->in_slot[slot] = &start->chunks[start->count];
	SJ_TRY(sj_intake_fill(run->intake, run->in_slot[slot], end));
	// Without a thread, the plan is made afterwards.
	if (!start->count && kernel->state == SJ_KERNEL_POSTPONED && run->threads > 1)
		run->has_planner = !sj_thread_start(&run->planner, plan_kernel, run, false);
	run->bytes += run->in_slot[slot]->bytes;
	start->count += !*end;
	run->is_complete = *end;
	return SYMJET_OK;
}

static enum symjet_result unwind_chunk(void *context, unsigned slot, unsigned worker)
{
	struct run *run = context;
	return sj_rows_make_ahead(&run->rows[worker], run->in_slot[slot]);
}

static enum symjet_result keep_chunk(void *context, unsigned slot)
{
	(void)context, (void)slot;
	return SYMJET_OK;
}

static enum symjet_result unwind_chunks(struct run *run, unsigned threads)
{
	run->is_short_handed = threads < run->threads;
	return symjet_pool_run(&(struct symjet_pool){sizeof(struct symjet_pool), run, read_chunk,
						     unwind_chunk, keep_chunk, threads, 0});
}

enum symjet_result sj_head_start_run(struct sj_head_start *start, struct sj_intake *intake,
				     struct sj_rows *rows, unsigned threads)
{
	if (!intake->reader.meta.saves_stacks || !intake->reader.file.is_seekable)
		return SYMJET_OK;
	SJ_AUTO(run_deinit) struct run run = {start, intake, rows, .threads = threads};
	SJ_TRY_ALLOC((start->chunks = sj_zeroed_lines(MOST_CHUNKS * sizeof *start->chunks)) &&
		     (run.in_slot = calloc(SYMJET_POOL_SLOTS(threads),
					   sizeof(struct sj_replay_chunk *))));
	intake->timeline.may_postpone = true;
	enum symjet_result result = unwind_chunks(&run, threads > 1 ? threads - 1 : 1);
	if (result == SYMJET_OK && !run.is_complete)
		result = unwind_chunks(&run, threads);
	if (run.has_planner)
		pthread_join(run.planner, NULL);
	SJ_TRY(result);
	if (!run.has_planner && intake->timeline.kernel.state == SJ_KERNEL_POSTPONED)
		plan_kernel(&run);
	if (run.planned != SYMJET_OK)
		return sj_fail(run.planned, "%s", run.message);
	for (size_t i = 0; i < start->count; i++)
		sj_intake_let_go(intake, &start->chunks[i]);
	return sj_timeline_end_postponing(&intake->timeline, &run.kernel);
}

bool sj_head_start_take(struct sj_head_start *start, struct sj_replay_chunk *chunk)
{
	if (start->taken == start->count)
		return false;
	sj_replay_chunk_deinit(chunk);
	*chunk = start->chunks[start->taken++];
	return true;
}
