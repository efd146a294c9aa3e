// The general path. A lookup is a chain of dependent loads; each link is one pass over
// many rows, so that their cache misses overlap.
#pragma once

#include "index/routine_steps.h"

// The passes below work on `rows`, or without it on consecutive ones.
#define ROW(i) (rows ? rows[i] : (i))

// These two have no branch, so that rows of mixed kinds cost no mispredictions.
INLINE uint32_t one_if_return(uint32_t flags)
{
	return flags / SYMJET_ADDR_RETURN & 1;
}

// `condition` is 0 or 1.
INLINE uint64_t zero_unless(size_t condition, uint64_t value)
{
	return value & -condition;
}

// A row's "try" is the address that it looks up first: the address as given or, for a return
// address in user code, the byte before. UINT64_MAX pads the arrays of keys, so tries are capped
// below it. find_views() leaves a capped try to the plain lookup.
INLINE void find_tries(const struct sj_chunk *chunk, uint64_t *tries)
{
	const uint64_t *addrs = chunk->addrs;
	const uint32_t *flags = chunk->flags;
	const size_t count = chunk->count;
	for (size_t i = 0; flags && i < count; i++)
		tries[i] = SJ_MIN(addrs[i] - one_if_return(flags[i]), UINT64_MAX - 1);
	for (size_t i = 0; !flags && i < count; i++)
		tries[i] = SJ_MIN(addrs[i], UINT64_MAX - 1);
	for (const struct sj_run *run = chunk->runs; flags && run < chunk->runs + chunk->run_count;
	     run++)
		for (size_t i = run->first; run->in_kernel && i < run->end; i++)
			tries[i] = SJ_MIN(addrs[i], UINT64_MAX - 1);
}

INLINE void find_flat_ranges(struct sj_chunk *chunk, const struct sj_flat *flat,
			     const uint64_t *tries, const uint8_t *rows, size_t first, size_t end,
			     size_t group)
{
	const struct sj_range *before_first = flat->ranges - 1;
	for (size_t i = first; i < end; i++) {
		uint64_t key = tries[ROW(i)];
		size_t index = group * (group == 8 ? rank_eight : rank_sixteen)(flat->tops, key);
		index += (group == 8 ? rank_eight : rank_sixteen)(flat->starts + index, key);
		chunk->ranges[ROW(i)] = before_first + index;
		__builtin_prefetch(before_first + index);
	}
}

INLINE void find_ranges(struct sj_chunk *chunk, const struct sj_run *run, const uint64_t *tries,
			const uint8_t *rows, size_t first, size_t end)
{
	const struct sj_flat *flat = run->flat;
	const struct sj_range *ranges = flat ? flat->ranges : NULL;
	if (ranges && flat->group == 8)
		find_flat_ranges(chunk, flat, tries, rows, first, end, 8);
	else if (ranges)
		find_flat_ranges(chunk, flat, tries, rows, first, end, 16);
	const struct sj_node *root = flat ? flat->root : run->root;
	for (size_t i = first; !ranges && i < end; i++) {
		const struct sj_range *range = descend(root, tries[ROW(i)]).value;
		chunk->ranges[ROW(i)] = range ? range : &sj_empty_range;
	}
}

// A row that missed. It has a second try if it is a return address: in user code
// that can matter only at the very start of a symbol, but in the kernel anywhere.
static void miss_or_retry(struct sj_chunk *chunk, size_t row, const struct sj_view *view,
			  size_t range, uint32_t key, uint32_t given)
{
	bool is_return = chunk->flags && chunk->flags[row] & SYMJET_ADDR_RETURN;
	if ((is_return && given == key) || given == view->ranges[range + 1].start ||
	    given == view->span)
		leave(chunk, row);
	else
		miss(chunk, row, view, range, given);
}

// The rows that are in a view, on their way from `ranges` to frames. Each pass
// takes up where it last stopped.
struct pipeline {
	const uint64_t *tries;
	size_t viewed;                   // rows
	size_t kept, bucketed, finished; // entries of `found`
	struct found {
		const struct sj_view *view;
		uint32_t key, first;
	} found[SJ_CHUNK];
	uint8_t rows[SJ_CHUNK];
};

INLINE void find_views(struct sj_chunk *chunk, struct pipeline *pipeline, const uint8_t *rows,
		       size_t end)
{
	const uint64_t *tries = pipeline->tries;
	size_t kept = pipeline->kept;
	uint8_t *left = chunk->left + chunk->left_count;
	// No branch: JIT code and stray addresses come at random.
	for (size_t i = pipeline->viewed; i < end; i++) {
		const size_t row = ROW(i);
		const struct sj_range *range = chunk->ranges[row];
		// Pairs with the cache's release stores to the link.
		const struct sj_view *view =
			atomic_load_explicit(range->link, memory_order_acquire);
		uint64_t key = tries[row] - range->bias - view->base;
		// A caller may be tried again one byte on, so the try must stop short of the
		// range's end. That also leaves out a try that has wrapped around below 0.
		size_t inside = (tries[row] + 1 < range->last) & (key < view->span);
		__builtin_prefetch(view->buckets + (zero_unless(inside, key) >> view->shift));
		pipeline->found[kept].view = view;
		pipeline->found[kept].key = (uint32_t)key;
		pipeline->rows[kept] = *left = (uint8_t)row;
		kept += inside;
		left += 1 - inside;
	}
	chunk->left_count = (size_t)(left - chunk->left);
	pipeline->viewed = end;
	pipeline->kept = kept;
}

INLINE void find_buckets(struct pipeline *pipeline)
{
	for (struct found *at = pipeline->found + pipeline->bucketed,
			  *end = pipeline->found + pipeline->kept;
	     at < end; at++) {
		const struct sj_view *view = at->view;
		size_t first = at->first = view->buckets[at->key >> view->shift];
		__builtin_prefetch(view->ranges + first);
		__builtin_prefetch(view->ranges + first + SJ_WINDOW - 1);
	}
	pipeline->bucketed = pipeline->kept;
}

INLINE void find_symbols(struct sj_chunk *chunk, struct pipeline *pipeline)
{
	const uint64_t *addrs = chunk->addrs, *tries = pipeline->tries;
	struct symjet_frame *frames = chunk->frames;
	for (size_t i = pipeline->finished, end = pipeline->bucketed; i < end; i++) {
		const struct sj_view *view = pipeline->found[i].view;
		const size_t row = pipeline->rows[i];
		uint32_t key = pipeline->found[i].key;
		size_t range = finish_search(view, pipeline->found[i].first, key);
		uint32_t given = key + (uint32_t)(addrs[row] - tries[row]);
		if (__builtin_expect(key < view->ranges[range].end, 1))
			frames[row] = (struct symjet_frame){given - view->ranges[range].start,
							    view->first_id + (uint32_t)range,
							    chunk->ranges[row]->id};
		else
			miss_or_retry(chunk, row, view, range, key, given);
	}
	pipeline->finished = pipeline->bucketed;
}

INLINE void pipeline_init(struct pipeline *pipeline, const uint64_t *tries)
{
	pipeline->tries = tries;
	pipeline->viewed = pipeline->kept = pipeline->bucketed = pipeline->finished = 0;
}

INLINE void run_passes(struct sj_chunk *chunk, const uint64_t *tries, const uint8_t *rows,
		       size_t count)
{
	struct pipeline pipeline;
	pipeline_init(&pipeline, tries);
	find_views(chunk, &pipeline, rows, count);
	find_buckets(&pipeline);
	find_symbols(chunk, &pipeline);
}
