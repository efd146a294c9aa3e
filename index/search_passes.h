// The body of every search kernel. The including file defines SJ_SEARCH, the name
// of its struct sj_search, and the four primitives declared below.
//
// A lookup is a chain of dependent loads. Each link is one pass over the chunk,
// so that the cache misses of different rows overlap. There are no gathers: they
// are slower than plain loads on AMD, and on Intel since the Downfall microcode.
#pragma once

#include <endian.h>
#include <string.h>

#include "index/search.h"

#define INLINE static inline __attribute__((always_inline))

// Rows that one pass runs ahead of the next. 16 and 64 measure the same.
#define STEP ((size_t)32)

// How many of 8 ascending starts or keys are at most `key`.
static inline size_t rank_ranges(const struct sj_extent *ranges, uint32_t key);
static inline size_t rank_eight(const uint64_t *keys, uint64_t key);

// Bit i of 8 is set if `values[i]` and the next differ, in the bits of `mask`.
static inline unsigned changes32(const uint32_t *values, uint32_t mask);
static inline unsigned changes64(const uint64_t *values);

INLINE size_t rank_sixteen(const uint64_t *keys, uint64_t key)
{
	return rank_eight(keys, key) + rank_eight(keys + 8, key);
}

// The same row of the next chunk. The hardware falls behind, since a chunk reads each
// column in one burst. Past a batch's end there is often the next batch, and no harm.
INLINE void prefetch_next(const void *column, size_t row, size_t size)
{
	// NOLINTNEXTLINE(performance-no-int-to-ptr): the address may lie in no object.
	__builtin_prefetch((const void *)((uintptr_t)column + (SJ_CHUNK + row) * size));
}

// The range that a key falls in or after, given the first candidate.
INLINE size_t finish_search(const struct sj_view *view, uint32_t first, uint32_t key)
{
	size_t count = rank_ranges(view->ranges + first, key);
	// One search in forty, on kernels and on libraries.
	if (SJ_UNLIKELY(count == SJ_WINDOW)) {
		uint32_t from = first + SJ_WINDOW - 1,
			 last = view->buckets[(key >> view->shift) + 1];
		return from + sj_extents_floor(view->ranges + from, last - from + 1, key);
	}
	return first + count - 1;
}

// Two plain stores. `ids` has the symbol in its low half and the DSO in its high one.
INLINE void put_frame(struct symjet_frame *frame, uint32_t offset, uint64_t ids)
{
	frame->offset = offset;
	ids = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? ids : ids << 32 | ids >> 32;
	memcpy((char *)frame + offsetof(struct symjet_frame, symbol), &ids, sizeof ids);
}

INLINE void leave(struct sj_chunk *chunk, size_t row)
{
	chunk->left[chunk->left_count++] = (uint8_t)row;
}

// A key that lies past the end of `range`: a gap, unless the range is a piece.
INLINE void miss(struct sj_chunk *chunk, size_t row, const struct sj_view *view, size_t range,
		 uint32_t key)
{
	if (!view->is_offsets || view->ranges[range].start == view->ranges[range].end) {
		leave(chunk, row);
		return;
	}
	chunk->frames[row] = (struct symjet_frame){view->base + key, SYMJET_NO_SYMBOL,
						   (uint32_t)(view->ids >> 32)};
	chunk->misses++;
}

// Bit i is set if row `row + i` and the next may not share a run.
INLINE unsigned find_changes(const struct sj_columns *columns, size_t row)
{
	unsigned bits = columns->ids ? changes32(columns->ids + row, UINT32_MAX) : 0;
	bits |= columns->flags ? changes32(columns->flags + row, ~(uint32_t)SYMJET_ADDR_RETURN) : 0;
	bits |= columns->times ? changes64(columns->times + row) : 0;
	if (columns->addrs) {
		unsigned high = 0;
		for (unsigned i = 0; i <= 8; i++)
			high |= (unsigned)(columns->addrs[row + i] >= columns->kernel_start) << i;
		bits |= (high ^ high >> 1) & 0xff;
	}
	return bits;
}

static void find_runs(struct sj_chunk *chunk)
{
	const struct sj_columns columns = chunk->columns;
	const size_t pairs = chunk->count - 1;
	struct sj_run *run = chunk->runs;
	run->first = 0;
	for (size_t base = 0; base < pairs; base += 64) {
		// Too few rows for one comparison are each a run.
		uint64_t bits = pairs < 8 ? (1U << pairs) - 1 : 0;
		for (size_t row = base; pairs >= 8 && row < SJ_MIN(base + 64, pairs); row += 8) {
			size_t from = SJ_MIN(row, pairs - 8);
			bits |= (uint64_t)(find_changes(&columns, from) >> (row - from))
				<< (row - base);
		}
		for (; bits; bits &= bits - 1, run++)
			run->end = run[1].first =
				(uint16_t)(base + 1 + (size_t)__builtin_ctzll(bits));
	}
	run->end = (uint16_t)chunk->count;
	chunk->run_count = (size_t)(run + 1 - chunk->runs);
}

// `key` is below UINT64_MAX, the padding's value.
INLINE struct sj_entry descend(const struct sj_node *node, uint64_t key)
{
	if (!node || key < node->keys[0])
		return (struct sj_entry){0};
	for (unsigned height = node->height; height; height--)
		node = SJ_CHILDREN(node)[rank_sixteen(node->keys, key) - 1];
	size_t index = rank_sixteen(node->keys, key) - 1;
	return (struct sj_entry){node->keys[index], &node->values[index]};
}

static struct sj_entry tree_floor(const struct sj_node *root, uint64_t key)
{
	return key == UINT64_MAX ? sj_tree_floor(root, key) : descend(root, key);
}

// The passes below work on `rows`, or without it on consecutive ones.
#define ROW(i) (rows ? rows[i] : (i))

// What each row looks up first: in user code, the byte before a return address.
// The two addresses at which that wraps, or meets the padding, find no range.
INLINE void find_tries(const struct sj_chunk *chunk, uint64_t *tries)
{
	const uint64_t *addrs = chunk->addrs;
	const uint32_t *flags = chunk->flags;
	const size_t count = chunk->count;
	for (size_t i = 0; flags && i < count; i++)
		tries[i] = SJ_MIN(addrs[i] - (flags[i] / SYMJET_ADDR_RETURN & 1), UINT64_MAX - 1);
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
		// Pairs with the loader's release store to the slot.
		const struct sj_view *view =
			atomic_load_explicit(range->slot, memory_order_acquire);
		uint64_t key = tries[row] - range->bias - view->base;
		// Stopping short keeps both tries in one range, and leaves out tries that wrapped.
		size_t inside = (tries[row] + 1 < range->last) & (key < view->span);
		__builtin_prefetch(view->buckets + ((key & -inside) >> view->shift));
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
			put_frame(&frames[row], given - view->ranges[range].start,
				  view->ids + range);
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

// The runtime addresses that one range and its view both cover.
struct window {
	struct sj_view view;
	const struct sj_range *range;
	uint64_t origin;      // the address of key 0
	uint64_t low, length; // keys
};

INLINE struct window window_of(uint64_t start, const struct sj_range *range)
{
	struct window window = {.view = *atomic_load_explicit(range->slot, memory_order_acquire),
				.range = range};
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

	uint8_t strays[SJ_CHUNK] = {0};
	for (size_t i = 0; i < count; i++) {
		uint64_t distance = addrs[i] - first;
		strays[i] = distance >= length;
		keys[i] = distance < length ? (uint32_t)distance + low : 0;
	}
	for (size_t i = 0; i < count; i++)
		firsts[i] = view.buckets[keys[i] >> view.shift];

	for (size_t i = 0; i < count; i++) {
		if (i % 8 == 0)
			prefetch_next(addrs, i, sizeof *addrs);
		uint32_t key = keys[i];
		size_t range = finish_search(&view, firsts[i], key);
		if (__builtin_expect(key < view.ranges[range].end, 1)) {
			put_frame(&frames[i], key - view.ranges[range].start, view.ids + range);
		} else if (!strays[i]) {
			chunk->ranges[i] = window->range;
			miss(chunk, i, &window->view, range, key);
		}
	}
	size_t listed = 0;
	for (size_t base = 0; base < count; base += 64) {
		// The multiplication gathers eight bytes into eight bits.
		uint64_t bits = 0, eight;
		for (size_t i = 0; i < 64; i += 8) {
			memcpy(&eight, strays + base + i, sizeof eight);
			bits |= le64toh(eight) * 0x0102040810204080 >> 56 << i;
		}
		for (; bits; bits &= bits - 1)
			outside[listed++] = (uint8_t)(base + (size_t)__builtin_ctzll(bits));
	}
	return listed;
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
		struct sj_entry entry = tree_floor(root, chunk->addrs[row]);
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

const struct sj_search SJ_SEARCH = {find_runs, in_runs, in_ranges, tree_floor};
