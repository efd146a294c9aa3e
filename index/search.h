// The search routines: the common case of resolving, as fast as a CPU allows.
//
// A routine answers an address that falls in a range and in the hot zone of that range's table: the
// part that has the code (see table.h). It lists every other row as left over, for the plain
// search.
#pragma once

#include "index/flat.h"
#include "index/view.h"

// Rows per call: enough to hide memory latency, few enough to stay in L1.
#define SJ_CHUNK 256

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
	// The last range of each view that starts by its key, which lies within the view's span.
	void (*in_views)(const struct sj_view *const *views, const uint32_t *keys, size_t count,
			 uint32_t *ranges);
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
