// The single steps of a search routine, and the primitives that each defines.
#pragma once

#include <endian.h>
#include <string.h>

#include "index/search.h"

#define INLINE static inline __attribute__((always_inline))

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
	// One search in forty, in vmlinux and in libraries.
	if (SJ_UNLIKELY(count == SJ_WINDOW)) {
		count = rank_ranges(view->ranges + first + SJ_WINDOW, key);
		if (count < SJ_WINDOW)
			return first + SJ_WINDOW + count - 1;
		uint32_t from = first + 2 * SJ_WINDOW - 1,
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
	chunk->frames[row] =
		(struct symjet_frame){view->base + key, SYMJET_NO_SYMBOL, chunk->ranges[row]->id};
	chunk->misses++;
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
