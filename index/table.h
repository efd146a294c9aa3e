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
#pragma once

#include "base/symbol.h"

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

struct sj_table {
	struct sj_extent *ranges;
	uint32_t *name_offsets; // one more than there are ranges; names end with NUL
	char *names;
	uint32_t range_count; // with the padding
	uint32_t symbol_count;
	SJ_VEC(struct sj_zone) zones;
	SJ_VEC(struct sj_piece) pieces;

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
void sj_table_deinit(struct sj_table *table);

// The plain search, for any address.
bool sj_table_find(const struct sj_table *table, uint64_t addr, struct sj_hit *hit);

// Whether any symbol covers part of [first, last].
bool sj_table_overlaps(const struct sj_table *table, uint64_t first, uint64_t last);

// False if no symbol has that number.
bool sj_table_symbol(const struct sj_table *table, uint32_t symbol, struct symjet_symbol *out);

// Equal for tables whose numbers mean the same.
uint64_t sj_table_fingerprint(const struct sj_table *table);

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
