// The body of every search routine. The including file defines SJ_SEARCH, the name of
// its struct sj_search, and the four primitives that routine_steps.h declares.
//
// Routines use no gather instructions: they are slower than plain loads on AMD, and on Intel since
// the Downfall microcode.
#pragma once

#include "index/routine_passes.h"
#include "index/routine_runs.h"
#include "index/routine_window.h"

// Rows that one pass runs ahead of the next. 16 and 64 measure the same.
#define STEP ((size_t)32)

// One run without return addresses, mostly in one map: a kernel, or one big program.
static void in_busy_window(struct sj_chunk *chunk, const struct window *window, bool finds_ranges)
{
	uint8_t rows[SJ_CHUNK];
	uint64_t tries[SJ_CHUNK];
	size_t count = in_window(chunk, window, rows);
	for (size_t i = 0; i < count; i++) {
		tries[rows[i]] = SJ_MIN(chunk->addrs[rows[i]], UINT64_MAX - 1);
		if (!finds_ranges)
			chunk->ranges[rows[i]] = window->range;
	}
	if (finds_ranges)
		find_ranges(chunk, chunk->runs, tries, rows, 0, count);
	run_passes(chunk, tries, rows, count);
}

// Its header and the starts of 64 maps, or fewer for fewer rows.
INLINE void prefetch_maps(const struct sj_run *run)
{
	for (size_t line = 0; run->flat && line < SJ_MIN(11, 3U + run->end - run->first); line++)
		__builtin_prefetch((const char *)run->flat + 64 * line);
}

INLINE void prefetch_columns(const struct sj_chunk *chunk, size_t first, size_t end)
{
	const struct sj_columns *columns = &chunk->columns;
	for (size_t row = (first + 15) / 16 * 16; row < end; row += 16) {
		prefetch_next(chunk->addrs, row, sizeof(uint64_t));
		prefetch_next(chunk->addrs, row + 8, sizeof(uint64_t));
		if (columns->ids)
			prefetch_next(columns->ids, row, sizeof(uint32_t));
		if (columns->flags)
			prefetch_next(columns->flags, row, sizeof(uint32_t));
		if (columns->times) {
			prefetch_next(columns->times, row, sizeof(uint64_t));
			prefetch_next(columns->times, row + 8, sizeof(uint64_t));
		}
	}
}

static void in_runs(struct sj_chunk *chunk)
{
	const struct sj_run *run = chunk->runs;
	struct window window;
	if (chunk->run_count == 1 && !chunk->flags &&
	    find_busy_window(chunk, run->flat ? run->flat->root : run->root, &window)) {
		in_busy_window(chunk, &window, true);
		return;
	}
	uint64_t tries[SJ_CHUNK];
	find_tries(chunk, tries);
	// Each pass runs a step behind the one before, so that what that prefetched has
	// time to arrive, and fetching overlaps computing.
	struct pipeline pipeline;
	pipeline_init(&pipeline, tries);
	const struct sj_run *fetched = run, *end = run + chunk->run_count;
	for (size_t ranged = 0;
	     pipeline.finished < pipeline.kept || pipeline.viewed < chunk->count;) {
		for (; fetched < end && fetched->first < ranged + 2 * STEP; fetched++)
			prefetch_maps(fetched);
		prefetch_columns(chunk, pipeline.viewed, ranged);
		find_symbols(chunk, &pipeline);
		find_buckets(&pipeline);
		find_views(chunk, &pipeline, NULL, ranged);
		for (size_t goal = ranged + STEP; run < end && ranged < goal; ranged = run++->end)
			find_ranges(chunk, run, tries, NULL, run->first, run->end);
	}
}

static void in_ranges(struct sj_chunk *chunk)
{
	if (chunk->run_count == 1 && !chunk->flags) {
		struct window window = window_of(0, chunk->ranges[0]);
		in_busy_window(chunk, &window, false);
		return;
	}
	uint64_t tries[SJ_CHUNK];
	find_tries(chunk, tries);
	for (const struct sj_run *run = chunk->runs; run < chunk->runs + chunk->run_count; run++)
		for (size_t i = run->first + 1U; i < run->end; i++)
			chunk->ranges[i] = chunk->ranges[run->first];
	run_passes(chunk, tries, NULL, chunk->count);
}

static void in_views(const struct sj_view *const *views, const uint32_t *keys, size_t count,
		     uint32_t *ranges)
{
	for (size_t i = 0; i < count; i++)
		__builtin_prefetch(views[i]->buckets + (keys[i] >> views[i]->shift));
	for (size_t i = 0; i < count; i++) {
		ranges[i] = views[i]->buckets[keys[i] >> views[i]->shift];
		__builtin_prefetch(views[i]->ranges + ranges[i]);
		__builtin_prefetch(views[i]->ranges + ranges[i] + SJ_WINDOW - 1);
	}
	for (size_t i = 0; i < count; i++)
		ranges[i] = (uint32_t)finish_search(views[i], ranges[i], keys[i]);
}

const struct sj_search SJ_SEARCH = {find_runs, in_runs, in_ranges, in_views, tree_floor};
