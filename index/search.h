// The search routines: the common case of resolving, as fast as a CPU allows.
//
// A routine answers an address that falls in a range and in the hot zone of that
// range's table. It lists every other row as left over, for the plain search.
#pragma once

#include "index/flat.h"
#include "index/table.h"

// Rows per call: enough to hide memory latency, few enough to stay in L1.
#define SJ_CHUNK 256

// A table's hot zone, as addresses of one space reach it.
struct sj_view {
	_Alignas(64) uint64_t base; // the address of distance 0
	uint64_t span;
	const uint32_t *buckets;
	const struct sj_extent *ranges;
	uint64_t ids; // the DSO's in the high half, and the first range's in the low
	uint32_t shift;
	bool is_offsets; // so a miss already knows its file offset
};

extern const struct sj_view sj_empty_view;

// Views at most `span` bytes of the hot zone, which starts at `base` in this space.
struct sj_view sj_view_of(const struct sj_table *table, uint64_t base, uint64_t span,
			  uint32_t first_id, uint32_t dso, bool is_offsets);

// Consecutive rows in the same maps.
struct sj_run {
	const struct sj_flat *flat; // NULL if there is no copy of them with ranges
	const struct sj_node *root; // needed only without `flat`; may be NULL
	uint16_t first, end;
	bool in_kernel;
};

// The columns that may change from row to row. Any may be NULL.
struct sj_columns {
	const uint32_t *ids, *flags;
	const uint64_t *times;
	// A row with no mode in its flags is the kernel's from this address on.
	const uint64_t *addrs;
	uint64_t kernel_start;
};

struct sj_chunk {
	size_t count;
	const uint64_t *addrs;
	const uint32_t *flags; // of enum symjet_addr_flag; NULL if none matters
	struct symjet_frame *frames;
	struct sj_columns columns;
	struct sj_run runs[SJ_CHUNK];
	size_t run_count;
	// The range at or before each row's first try, or one that holds nothing.
	const struct sj_range *ranges[SJ_CHUNK];
	// Outputs, which routines add to.
	uint8_t left[SJ_CHUNK];
	size_t left_count;
	size_t misses; // rows answered SYMJET_NO_SYMBOL
};

struct sj_search {
	// Sets `first` and `end` of as few runs as keep different ids, times and modes apart.
	void (*find_runs)(struct sj_chunk *chunk);
	// Each row is in the maps of its run.
	void (*in_runs)(struct sj_chunk *chunk);
	// Each row of a run is in that run's first `ranges` entry, which starts at 0.
	void (*in_ranges)(struct sj_chunk *chunk);
	// sj_tree_floor().
	struct sj_entry (*floor)(const struct sj_node *root, uint64_t key);
};

static inline const void *sj_search_get(const struct sj_search *search, const struct sj_node *root,
					uint64_t key)
{
	struct sj_entry entry = search->floor(root, key);
	return entry.key == key ? entry.value : NULL;
}

// NULL if this CPU cannot run it.
const struct sj_search *sj_search_select(enum symjet_search search);

// Stand-ins that hold no address, so that routines need not test for NULL.

extern const struct sj_range sj_empty_range;
extern sj_slot sj_empty_slot;
