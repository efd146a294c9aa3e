// The body of every search kernel. The including file defines SJ_SEARCH, the name
// of its struct sj_search, and how many of 16 ascending keys are at most a key:
//
//   unsigned rank32(const uint32_t *keys, uint32_t key);
//   unsigned rank64(const uint64_t *keys, uint64_t key);
//
// A lookup is a chain of dependent loads. Each link is one pass over the chunk,
// so that the cache misses of different rows overlap. There are no gathers: they
// are slower than plain loads on AMD, and on Intel since the Downfall microcode.
#pragma once

#include "index/search.h"

#define INLINE static inline __attribute__((always_inline))

// The range that a key falls in or after, given the first candidate.
INLINE uint32_t finish_search(const struct sj_view *view, uint32_t first, uint32_t key)
{
	unsigned count = rank32(view->starts + first, key);
	if (SJ_UNLIKELY(count == SJ_WINDOW)) {
		uint32_t last = view->buckets[(key >> view->shift) + 1];
		return first + sj_starts_floor(view->starts + first, last - first + 1, key);
	}
	return first + count - 1;
}

INLINE void leave(struct sj_chunk *chunk, size_t row)
{
	chunk->left[chunk->left_count++] = (uint8_t)row;
}

// A key that lies past the end of `range`: a gap, unless the range is a piece.
INLINE void miss(struct sj_chunk *chunk, size_t row, const struct sj_view *view, uint32_t range,
		 uint32_t key)
{
	if (!view->is_offsets || view->starts[range] == view->ends[range]) {
		leave(chunk, row);
		return;
	}
	chunk->frames[row] = (struct symjet_frame){view->base + key, SYMJET_NO_SYMBOL, view->dso};
	chunk->misses++;
}

INLINE uint64_t first_try(const struct sj_chunk *chunk, size_t row, bool retries)
{
	return chunk->addrs[row] - (retries ? chunk->retries[row] & SJ_RETRY_AFTER : 0);
}

// The passes below work on `count` rows: `rows`, or without it the first ones.
#define ROW(i) (rows ? rows[i] : (i))

// From `nodes` to `ranges`. Keys stop short of the padding's value.
INLINE void find_ranges(struct sj_chunk *chunk, const uint8_t *rows, size_t count, bool retries)
{
	const struct sj_node **nodes = chunk->nodes;
	unsigned heights = 0;
	for (size_t i = 0; i < count; i++)
		heights |= nodes[i]->height;
	while (heights) {
		heights = 0;
		for (size_t i = 0; i < count; i++) {
			const struct sj_node *node = nodes[i];
			unsigned rank = rank64(node->keys, SJ_MIN(first_try(chunk, ROW(i), retries),
								  UINT64_MAX - 1));
			const struct sj_node *child = SJ_CHILDREN(node)[rank - (rank > 0)];
			heights |= node->height > 1;
			nodes[i] = node = node->height ? child : node;
			__builtin_prefetch(node->keys);
			__builtin_prefetch(node->keys + 8);
		}
	}
	for (size_t i = 0; i < count; i++) {
		unsigned rank = rank64(nodes[i]->keys,
				       SJ_MIN(first_try(chunk, ROW(i), retries), UINT64_MAX - 1));
		chunk->ranges[i] =
			rank ? (const void *)&nodes[i]->values[rank - 1] : &sj_empty_range;
		__builtin_prefetch(chunk->ranges[i]);
	}
}

// From `ranges` to frames.
INLINE void find_symbols(struct sj_chunk *chunk, const uint8_t *rows, size_t count, bool retries)
{
	const struct sj_view *views[SJ_CHUNK];
	uint32_t keys[SJ_CHUNK], firsts[SJ_CHUNK];
	for (size_t i = 0; i < count; i++) {
		const struct sj_range *range = chunk->ranges[i];
		// Pairs with the loader's release store to the slot.
		const struct sj_view *view =
			atomic_load_explicit(range->slot, memory_order_acquire);
		uint64_t addr = chunk->addrs[ROW(i)];
		uint64_t key = first_try(chunk, ROW(i), retries) - range->bias - view->base;
		// Testing `addr` keeps both tries of a return address in one range. The
		// two addresses at which that arithmetic wraps go the plain way.
		bool inside = (addr <= range->last) & (key < view->span) & (addr + 1 > 1);
		views[i] = view = inside ? view : &sj_empty_view;
		keys[i] = inside ? (uint32_t)key : 0;
		__builtin_prefetch(&view->buckets[keys[i] >> view->shift]);
	}
	for (size_t i = 0; i < count; i++) {
		const struct sj_view *view = views[i];
		firsts[i] = view->buckets[keys[i] >> view->shift];
		__builtin_prefetch(view->starts + firsts[i]);
		__builtin_prefetch(view->starts + firsts[i] + SJ_WINDOW - 1);
		__builtin_prefetch(view->ends + firsts[i]);
	}
	for (size_t i = 0; i < count; i++) {
		const struct sj_view *view = views[i];
		size_t row = ROW(i);
		uint32_t key = keys[i], range = finish_search(view, firsts[i], key);
		unsigned retry = retries ? chunk->retries[row] : SJ_RETRY_NONE;
		uint32_t given = key + (retry & SJ_RETRY_AFTER);
		if (key < view->ends[range])
			chunk->frames[row] = (struct symjet_frame){
				given - view->starts[range], view->first_id + range, view->dso};
		else if (retry == SJ_RETRY_BEFORE || given == view->starts[range + 1] ||
			 given == view->span)
			leave(chunk, row);
		else
			miss(chunk, row, view, range, given);
	}
}

static void in_nodes(struct sj_chunk *chunk)
{
	find_ranges(chunk, NULL, chunk->count, true);
	find_symbols(chunk, NULL, chunk->count, true);
}

static void in_ranges(struct sj_chunk *chunk)
{
	find_symbols(chunk, NULL, chunk->count, true);
}

// The runtime addresses that one range and its view both cover.
struct window {
	struct sj_view view;
	uint64_t origin;      // the address of key 0
	uint64_t low, length; // keys
};

INLINE struct window window_of(uint64_t start, const struct sj_range *range)
{
	struct window window = {.view = *atomic_load_explicit(range->slot, memory_order_acquire)};
	window.origin = range->bias + window.view.base;
	// The range begins either inside the view, or before it.
	uint64_t extent = range->last - start, lead = window.origin - start;
	if (start - window.origin < window.view.span)
		window.low = start - window.origin;
	else if (lead <= extent)
		extent -= lead;
	else
		return window;
	window.length = window.view.span - window.low;
	window.length = extent < window.length ? extent + 1 : window.length;
	return window;
}

// Answers the rows inside the window, with the table in registers, and lists the
// others in `outside`. Returns how many those are.
INLINE size_t in_window(struct sj_chunk *chunk, const struct window *window, uint8_t *outside)
{
	const struct sj_view view = window->view;
	const uint64_t *addrs = chunk->addrs;
	const uint64_t first = window->origin + window->low, length = window->length;
	const uint32_t low = (uint32_t)window->low;
	const size_t count = chunk->count;
	struct symjet_frame *frames = chunk->frames;
	uint32_t keys[SJ_CHUNK], firsts[SJ_CHUNK];

	uint64_t strays = 0;
	for (size_t i = 0; i < count; i++) {
		uint64_t distance = addrs[i] - first;
		strays += distance >= length;
		keys[i] = distance < length ? (uint32_t)distance + low : 0;
	}
	for (size_t i = 0; i < count; i++)
		firsts[i] = view.buckets[keys[i] >> view.shift];
	const uint64_t ids = view.first_id | (uint64_t)view.dso << 32;
	for (size_t i = 0; i < count; i++) {
		uint32_t key = keys[i], range = finish_search(&view, firsts[i], key);
		if (__builtin_expect(key < view.ends[range], 1))
			frames[i] = (struct symjet_frame){key - view.starts[range],
							  (uint32_t)(ids + range),
							  (uint32_t)((ids + range) >> 32)};
		else if (addrs[i] - first < length)
			miss(chunk, i, &window->view, range, key);
	}
	for (size_t i = 0, listed = 0; listed < strays; i++) {
		outside[listed] = (uint8_t)i;
		listed += addrs[i] - first >= length;
	}
	return strays;
}

static void in_range(struct sj_chunk *chunk, const struct sj_range *range)
{
	struct window window = window_of(0, range);
	uint8_t outside[SJ_CHUNK];
	size_t count = in_window(chunk, &window, outside);
	for (size_t i = 0; i < count; i++)
		leave(chunk, outside[i]);
}

// Looks for a window that holds most of a sample of the rows.
static bool find_busy_window(const struct sj_chunk *chunk, const struct sj_node *root,
			     struct window *window)
{
	enum {
		SAMPLE = 16,
		MOST = 10,
		TRIES = 2
	};
	for (size_t row = 0; row < TRIES && chunk->count >= SAMPLE; row++) {
		struct sj_entry entry = sj_tree_floor(root, chunk->addrs[row]);
		if (!entry.value)
			continue;
		*window = window_of(entry.key, entry.value);
		unsigned inside = 0;
		for (size_t i = 0; i < SAMPLE; i++)
			inside += chunk->addrs[i] - window->origin - window->low < window->length;
		if (inside >= MOST)
			return true;
	}
	return false;
}

static void in_maps(struct sj_chunk *chunk, const struct sj_node *root)
{
	uint8_t rows[SJ_CHUNK];
	size_t count = chunk->count;
	struct window window;
	if (find_busy_window(chunk, root, &window))
		count = in_window(chunk, &window, rows);
	else
		for (size_t i = 0; i < count; i++)
			rows[i] = (uint8_t)i;
	for (size_t i = 0; i < count; i++)
		chunk->nodes[i] = root ? root : &sj_empty_node;
	find_ranges(chunk, rows, count, false);
	find_symbols(chunk, rows, count, false);
}

static const void *get(const struct sj_node *node, uint64_t key)
{
	if (!node || key < node->keys[0])
		return NULL;
	while (node->height)
		node = SJ_CHILDREN(node)[rank64(node->keys, key) - 1];
	unsigned index = rank64(node->keys, key) - 1;
	return node->keys[index] == key ? &node->values[index] : NULL;
}

const struct sj_search SJ_SEARCH = {in_maps, in_range, in_nodes, in_ranges, get};
