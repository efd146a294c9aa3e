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

#include <endian.h>
#include <string.h>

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
INLINE void miss(struct sj_chunk *chunk, size_t row, const struct sj_view *view, uint32_t range,
		 uint32_t key)
{
	if (!view->is_offsets || view->starts[range] == view->ends[range]) {
		leave(chunk, row);
		return;
	}
	chunk->frames[row] = (struct symjet_frame){view->base + key, SYMJET_NO_SYMBOL,
						   (uint32_t)(view->ids >> 32)};
	chunk->misses++;
}

static void find_runs(struct sj_chunk *chunk, const struct sj_columns *columns)
{
	// Plain loops, which the compiler vectorises.
	const size_t count = chunk->count;
	const uint32_t *ids = columns->ids, *flags = columns->flags;
	const uint64_t *times = columns->times, *addrs = columns->addrs,
		       kernel_start = columns->kernel_start;
	uint32_t changes[SJ_CHUNK];
	for (size_t i = 1; i < count; i++)
		changes[i] = ids ? ids[i] ^ ids[i - 1] : 0;
	for (size_t i = 1; flags && i < count; i++)
		changes[i] |= (flags[i] ^ flags[i - 1]) & ~(uint32_t)SYMJET_ADDR_RETURN;
	for (size_t i = 1; times && i < count; i++)
		changes[i] |= times[i] != times[i - 1];
	for (size_t i = 1; addrs && i < count; i++)
		changes[i] |= (addrs[i] >= kernel_start) != (addrs[i - 1] >= kernel_start);

	// Eight rows become eight bits, so that finding a run costs no branch for each row.
	uint8_t marks[SJ_CHUNK + 64] = {0};
	for (size_t i = 1; i < count; i++)
		marks[i] = changes[i] != 0;
	struct sj_run *run = chunk->runs;
	run->first = 0;
	for (size_t base = 0; base < count; base += 64) {
		uint64_t bits = 0, eight;
		for (size_t i = 0; i < 64; i += 8) {
			memcpy(&eight, marks + base + i, sizeof eight);
			bits |= le64toh(eight) * 0x0102040810204080 >> 56 << i;
		}
		for (; bits; bits &= bits - 1, run++)
			run->end = run[1].first = (uint16_t)(base + (size_t)__builtin_ctzll(bits));
	}
	run->end = (uint16_t)count;
	chunk->run_count = (size_t)(run + 1 - chunk->runs);
}

// `key` is below UINT64_MAX, the padding's value.
INLINE struct sj_entry descend(const struct sj_node *node, uint64_t key)
{
	if (!node || key < node->keys[0])
		return (struct sj_entry){0};
	for (unsigned height = node->height; height; height--)
		node = SJ_CHILDREN(node)[rank64(node->keys, key) - 1];
	size_t index = rank64(node->keys, key) - 1;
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

INLINE void find_ranges(struct sj_chunk *chunk, const struct sj_run *run, const uint64_t *tries,
			const uint8_t *rows, size_t first, size_t end)
{
	const struct sj_flat *flat = run->flat;
	const struct sj_range *ranges = flat ? flat->ranges : NULL;
	for (size_t i = first; ranges && i < end; i++) {
		size_t group = (size_t)rank64(flat->tops, tries[ROW(i)]) * SJ_FANOUT;
		const struct sj_range *range =
			ranges - 1 + group + rank64(flat->starts + group, tries[ROW(i)]);
		chunk->ranges[ROW(i)] = range;
		__builtin_prefetch(range);
	}
	const struct sj_node *root = flat ? flat->root : run->root;
	for (size_t i = first; !ranges && i < end; i++) {
		const struct sj_range *range = descend(root, tries[ROW(i)]).value;
		chunk->ranges[ROW(i)] = range ? range : &sj_empty_range;
	}
}

// A row that missed. It has a second try if it is a return address: in user code
// that can matter only at the very start of a symbol, but in the kernel anywhere.
static void miss_or_retry(struct sj_chunk *chunk, size_t row, const struct sj_view *view,
			  uint32_t range, uint32_t key, uint32_t given)
{
	bool is_return = chunk->flags && chunk->flags[row] & SYMJET_ADDR_RETURN;
	if ((is_return && given == key) || given == view->starts[range + 1] || given == view->span)
		leave(chunk, row);
	else
		miss(chunk, row, view, range, given);
}

// From `ranges` to frames.
INLINE void find_symbols(struct sj_chunk *chunk, const uint64_t *tries, const uint8_t *rows,
			 size_t count)
{
	const uint64_t *addrs = chunk->addrs;
	struct symjet_frame *frames = chunk->frames;
	// Rows that are in a view: most, but JIT code and stray addresses come at random.
	struct {
		const struct sj_view *view;
		uint32_t key, first;
	} found[SJ_CHUNK], *end = found;
	uint8_t found_rows[SJ_CHUNK], *left = chunk->left + chunk->left_count;
	size_t kept = 0;
	for (size_t i = 0; i < count; i++) {
		const size_t row = ROW(i);
		const struct sj_range *range = chunk->ranges[row];
		// Pairs with the loader's release store to the slot.
		const struct sj_view *view =
			atomic_load_explicit(range->slot, memory_order_acquire);
		uint64_t key = tries[row] - range->bias - view->base;
		// Testing the address itself keeps both tries in one range.
		bool inside =
			(addrs[row] - 1 < SJ_MIN(range->last, UINT64_MAX - 1)) & (key < view->span);
		__builtin_prefetch(view->buckets +
				   (((uint32_t)key & -(uint32_t)inside) >> view->shift));
		found[kept].view = view;
		found[kept].key = (uint32_t)key;
		found_rows[kept] = left[i - kept] = (uint8_t)row;
		kept += inside;
	}
	chunk->left_count += count - kept;
	end += kept;
	for (__typeof__(end) at = found; at < end; at++) {
		const struct sj_view *view = at->view;
		at->first = view->buckets[at->key >> view->shift];
		__builtin_prefetch(view->starts + at->first);
		__builtin_prefetch(view->starts + at->first + SJ_WINDOW - 1);
		__builtin_prefetch(view->ends + at->first + 1);
	}
	for (size_t i = 0; i < kept; i++) {
		const struct sj_view *view = found[i].view;
		const size_t row = found_rows[i];
		uint32_t key = found[i].key, range = finish_search(view, found[i].first, key);
		uint32_t given = key + (uint32_t)(addrs[row] - tries[row]);
		if (__builtin_expect(key < view->ends[range], 1))
			put_frame(&frames[row], given - view->starts[range], view->ids + range);
		else
			miss_or_retry(chunk, row, view, range, key, given);
	}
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

	uint64_t strays = 0;
	for (size_t i = 0; i < count; i++) {
		uint64_t distance = addrs[i] - first;
		strays += distance >= length;
		keys[i] = distance < length ? (uint32_t)distance + low : 0;
	}
	for (size_t i = 0; i < count; i++)
		firsts[i] = view.buckets[keys[i] >> view.shift];

	for (size_t i = 0; i < count; i++) {
		uint32_t key = keys[i], range = finish_search(&view, firsts[i], key);
		if (__builtin_expect(key < view.ends[range], 1)) {
			put_frame(&frames[i], key - view.starts[range], view.ids + range);
		} else if (addrs[i] - first < length) {
			chunk->ranges[i] = window->range;
			miss(chunk, i, &window->view, range, key);
		}
	}
	for (size_t i = 0, listed = 0; listed < strays; i++) {
		outside[listed] = (uint8_t)i;
		listed += addrs[i] - first >= length;
	}
	return strays;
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
	find_symbols(chunk, tries, rows, count);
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
	for (; run < chunk->runs + chunk->run_count; run++)
		find_ranges(chunk, run, tries, NULL, run->first, run->end);
	find_symbols(chunk, tries, NULL, chunk->count);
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
	find_symbols(chunk, tries, NULL, chunk->count);
}

const struct sj_search SJ_SEARCH = {find_runs, in_runs, in_ranges, tree_floor};
