// An immutable table of disjoint, sorted symbol ranges.
//
// Ranges are stored as 32-bit distances from the base of their zone, which spans
// less than 4 GiB. The hot zone, where the code is, also has a bucket table: the
// high bits of a distance pick a bucket, the bucket gives the last range that
// starts at or before it, and one comparison of the 8 ranges from there almost
// always finishes the search.
//
// A symbol's number is that of its first range. A range that two distances cannot
// describe, because it resumes a symbol after a nested one or leaves its zone, is
// stored as empty and described in `pieces`.
//
// A table is one block that holds no pointer and no undefined byte, so a copy of the
// block is the same table. Its arrays follow the header, the most aligned first.
#pragma once

#include "index/settle.h"

// How many ranges a search compares at once, and so the padding after a zone.
#define SJ_WINDOW 8

// Side by side, since a search needs both and cache lines are what it pays for.
struct sj_extent {
	uint32_t start, end;
};

// Starts above every key.
#define SJ_PADDING \
	{ \
		UINT32_MAX, 0 \
	}

struct sj_zone {
	uint64_t base;
	uint32_t first, count; // its ranges
};

struct sj_piece {
	uint64_t symbol_start, last;
	uint32_t range, symbol;
};

// Where an array lies: in bytes from the block's start, and in items.
struct sj_table_array {
	uint64_t offset, count;
};

struct sj_table_header {
	uint64_t bytes; // of the whole block
	uint64_t first_addr, last_addr;
	uint64_t symbol_count;
	struct sj_zone hot;
	uint32_t hot_span, shift;
	struct sj_table_array zones, pieces, ranges, buckets, name_offsets, names;
};

// A handle: the header's numbers, and pointers into the block.
struct sj_table {
	struct sj_table_header *block;
	struct sj_extent *ranges;
	uint32_t *name_offsets; // one more than there are ranges; names end with NUL
	char *names;
	uint32_t range_count; // with the padding
	uint32_t symbol_count;
	struct {
		struct sj_zone *at;
		size_t count;
	} zones;
	struct {
		struct sj_piece *at;
		size_t count;
	} pieces;

	struct sj_zone hot;
	uint32_t hot_span;
	uint32_t shift;
	uint32_t *buckets; // range numbers, counted from hot.first

	uint64_t first_addr, last_addr; // of the symbols, if there are any
	size_t bytes, name_bytes;
};

struct sj_hit {
	uint32_t symbol;
	uint64_t symbol_start;
};

// Settles aliases, sizeless and nested symbols, whatever their order, and copies
// the names. Needs deinit even if it fails.
enum symjet_result sj_table_init(struct sj_table *table, const struct sj_symbol *symbols,
				 size_t count);
// From spans that are settled already, of which those from `hot_first` up to `hot_end` are to be
// the hot zone. Their starts must be less than 4 GiB apart.
enum symjet_result sj_table_init_settled(struct sj_table *table, const struct sj_symbol *symbols,
					 const sj_spans *spans, size_t hot_first, size_t hot_end);
void sj_table_deinit(struct sj_table *table);

// The handle of a block from base/large.h, which it then owns. The block is trusted.
struct sj_table sj_table_of_block(struct sj_table_header *block);

// Each span is a range, but the hot zone is followed by padding.
static inline uint32_t sj_range_of_span(size_t span, size_t hot_end)
{
	return (uint32_t)(span < hot_end ? span : span + SJ_WINDOW);
}

static inline uint32_t sj_span_of_range(size_t range, size_t hot_end)
{
	return (uint32_t)(range < hot_end ? range : range - SJ_WINDOW);
}

// One of the `range_count - SJ_WINDOW` spans that it was made from. Its `symbol` is a number.
struct sj_span sj_table_span(const struct sj_table *table, uint32_t index);

// The plain search, for any address.
bool sj_table_find(const struct sj_table *table, uint64_t addr, struct sj_hit *hit);

// Whether any symbol covers part of [first, last].
bool sj_table_overlaps(const struct sj_table *table, uint64_t first, uint64_t last);

// False if no symbol has that number.
bool sj_table_symbol(const struct sj_table *table, uint32_t symbol, struct symjet_symbol *out);

// The same for the name alone, and a number below `range_count`.
static inline bool sj_table_name(const struct sj_table *table, uint32_t symbol,
				 struct symjet_symbol *out)
{
	uint32_t name = table->name_offsets[symbol], size = table->name_offsets[symbol + 1] - name;
	if (size)
		*out = (struct symjet_symbol){.name = table->names + name, .length = size - 1};
	return size;
}

// Gives each bucket the last of `count` ascending ranges that starts at or before it. There is a
// bucket past that of the last start.
void sj_fill_buckets(const struct sj_extent *ranges, uint32_t count, uint32_t shift,
		     uint32_t *buckets, size_t bucket_count);

// The last of `count` ascending ranges that starts by `key`; the first one is.
static inline uint32_t sj_extents_floor(const struct sj_extent *ranges, uint32_t count,
					uint32_t key)
{
	uint32_t index = 0;
	while (count > 1) {
		uint32_t half = count / 2;
		index += ranges[index + half].start <= key ? half : 0;
		count -= half;
	}
	return index;
}
