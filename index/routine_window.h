// The path for rows that mostly fall in one map.
#pragma once

#include "index/routine_steps.h"

// The runtime addresses that one range and its view both cover.
struct window {
	struct sj_view view;
	const struct sj_range *range;
	uint64_t origin;      // the address of key 0
	uint64_t low, length; // keys
};

INLINE struct window window_of(uint64_t start, const struct sj_range *range)
{
	struct window window = {.view = *atomic_load_explicit(range->link, memory_order_acquire),
				.range = range};
	window.origin = range->bias + window.view.base;
	// The range begins either inside the view, or before it. In the second case `start -
	// window.origin` wraps around, and so fails the first test.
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
	const uint64_t ids = (uint64_t)window->range->id << 32 | view.first_id;
	const size_t count = chunk->count;
	struct symjet_frame *frames = chunk->frames;
	uint32_t keys[SJ_CHUNK], firsts[SJ_CHUNK];

	uint8_t strays[SJ_CHUNK] = {0};
	for (size_t i = 0; i < count; i++) {
		uint64_t distance = addrs[i] - first;
		strays[i] = distance >= length;
		keys[i] = distance < length ? (uint32_t)distance + low : 0;
	}
	for (size_t i = 0; i < count; i++) {
		firsts[i] = view.buckets[keys[i] >> view.shift];
		__builtin_prefetch(view.ranges + firsts[i] + SJ_WINDOW / 2);
	}

	// No branch: a wrong guess would throw away the loads of the rows after it.
	uint8_t unsure[SJ_CHUNK];
	size_t unsure_count = 0;
	for (size_t i = 0; i < count; i++) {
		uint32_t key = keys[i];
		size_t range = firsts[i] + rank_ranges(view.ranges + firsts[i], key) - 1;
		put_frame(&frames[i], key - view.ranges[range].start, ids + range);
		unsure[unsure_count] = (uint8_t)i;
		unsure_count += key >= view.ranges[range].end;
	}
	for (size_t i = 0; i < count; i += 8)
		prefetch_next(addrs, i, sizeof *addrs);
	for (const uint8_t *row = unsure; row < unsure + unsure_count; row++) {
		uint32_t key = keys[*row];
		size_t range = finish_search(&view, firsts[*row], key);
		if (key < view.ranges[range].end) {
			put_frame(&frames[*row], key - view.ranges[range].start, ids + range);
		} else if (!strays[*row]) {
			chunk->ranges[*row] = window->range;
			miss(chunk, *row, &window->view, range, key);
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
