// The interval index: a tree of disjoint address ranges, keyed by their start.
#pragma once

#include <stdatomic.h>

#include "index/tree.h"

// Where a search finds the table behind a range. Never NULL: while there is no
// table, it points at a view that covers nothing.
typedef _Atomic(const struct sj_view *) sj_view_link;

struct sj_range {
	uint64_t last; // inclusive, so that a range can end at 2^64
	// Address minus bias is the table's address: start - pgoff, for map_ip. Both
	// remainders of a split range keep it.
	uint64_t bias;
	sj_view_link *link;
	uint32_t id; // what a search routine puts in a frame as its DSO
	uint32_t flags;
};

static inline const struct sj_range *sj_ranges_find(const struct sj_node *root, uint64_t addr)
{
	const struct sj_range *range = sj_tree_floor(root, addr).value;
	return range && addr <= range->last ? range : NULL;
}

// Both cut the ranges that they overlap. If memory runs out they return false,
// and [start, last] may be partly cleared.
bool sj_ranges_clear(struct sj_node **root, const struct sj_value_type *type, uint64_t start,
		     uint64_t last);
bool sj_ranges_assign(struct sj_node **root, const struct sj_value_type *type, uint64_t start,
		      const struct sj_range *range);
