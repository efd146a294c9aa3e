// What a search routine sees of a table.
#pragma once

#include "index/ranges.h"
#include "index/table.h"

// A table's hot zone, as addresses of one space reach it. It names no DSO, so that engines
// can share it.
struct sj_view {
	_Alignas(64) uint64_t base; // the address of distance 0
	uint64_t span;
	const uint32_t *buckets;
	const struct sj_extent *ranges;
	uint32_t first_id; // the symbol id of the first range
	uint32_t shift;
	bool is_offsets; // so a miss already knows its file offset
};

// Views at most `span` bytes of the hot zone, which starts at `base` in this space.
struct sj_view sj_view_of(const struct sj_table *table, uint64_t base, uint64_t span,
			  uint32_t first_id, bool is_offsets);

// Stand-ins that hold no address, so that routines need not test for NULL.
extern const struct sj_view sj_empty_view;
extern sj_view_link sj_empty_link;
extern const struct sj_range sj_empty_range;
