// A copy of a small tree of ranges in one block, for the search routines.
//
// The nodes of a tree lie wherever its history left them. With many processes,
// fetching them from so many pages costs more than all the rest of a lookup.
#pragma once

#include "index/ranges.h"

#define SJ_FLAT_MAX (SJ_FANOUT * SJ_FANOUT)

struct sj_flat {
	const struct sj_node *root; // borrowed
	// `ranges[i]` begins at `starts[i]`, and `ranges[-1]` holds nothing. NULL if the
	// tree is too large to copy, and then the block ends here.
	const struct sj_range *ranges;
	size_t bytes;
	uint32_t refs;  // plain, as a tree's are
	uint32_t group; // 8 if that many groups of that many hold them all, else 16
	// The one field that readers write, relaxed: when the maps were last used, in whatever
	// unit the owner counts.
	_Atomic uint32_t used_at;
	// Both are padded with UINT64_MAX. `tops[i]` is `starts[(i + 1) * group]`.
	_Alignas(64) uint64_t tops[SJ_FANOUT];
	uint64_t starts[];
};

// Starts with one reference. NULL when memory runs out.
struct sj_flat *sj_flat_create(const struct sj_node *root);
// Both accept NULL.
void sj_flat_acquire(struct sj_flat *flat);
void sj_flat_release(struct sj_flat *flat);
