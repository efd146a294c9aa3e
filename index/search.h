// The search kernels: the common case of resolving, as fast as a CPU allows.
//
// A kernel answers an address that falls in a range and in the hot zone of that
// range's table. It lists every other row as left over, for the plain search.
#pragma once

#include "index/ranges.h"
#include "index/table.h"

// Rows per call: enough to hide memory latency, few enough to stay in L1.
#define SJ_CHUNK 256

// A table's hot zone, as addresses of one space reach it.
struct sj_view {
	_Alignas(64) uint64_t base; // the address of distance 0
	uint64_t span;
	const uint32_t *buckets, *starts, *ends;
	uint32_t shift;
	uint32_t first_id, dso;
	bool is_offsets; // so a miss already knows its file offset
};

extern const struct sj_view sj_empty_view;

// Views at most `span` bytes of the hot zone, which starts at `base` in this space.
struct sj_view sj_view_of(const struct sj_table *table, uint64_t base, uint64_t span,
			  uint32_t first_id, uint32_t dso, bool is_offsets);

// How a row treats a return address.
enum sj_retry {
	SJ_RETRY_NONE = 0,
	SJ_RETRY_AFTER = 1,  // look up the byte before, then the address
	SJ_RETRY_BEFORE = 2, // look up the address, then the byte before
};

struct sj_chunk {
	size_t count;
	const uint64_t *addrs;
	struct symjet_frame *frames;
	// Inputs of the calls that say so. Kernels overwrite `nodes`.
	const struct sj_node *nodes[SJ_CHUNK];
	const struct sj_range *ranges[SJ_CHUNK];
	uint8_t retries[SJ_CHUNK]; // of enum sj_retry
	// Outputs, which kernels add to.
	uint8_t left[SJ_CHUNK];
	size_t left_count;
	size_t misses; // rows answered SYMJET_NO_SYMBOL
};

struct sj_search {
	// Every row is in the maps `root`, and none is a return address.
	void (*in_maps)(struct sj_chunk *chunk, const struct sj_node *root);
	// The same for one range that starts at 0.
	void (*in_range)(struct sj_chunk *chunk, const struct sj_range *range);
	// Each row has its own maps in `nodes`, and `retries`.
	void (*in_nodes)(struct sj_chunk *chunk);
	// Each row has its own range in `ranges`, and `retries`.
	void (*in_ranges)(struct sj_chunk *chunk);
	// sj_tree_get(), for a key below UINT64_MAX.
	const void *(*get)(const struct sj_node *root, uint64_t key);
};

// NULL if this CPU cannot run it.
const struct sj_search *sj_search_select(enum symjet_search search);

// Stand-ins that hold no address, so that kernels need not test for NULL.
extern const struct sj_node sj_empty_node;
extern const struct sj_range sj_empty_range;
extern sj_slot sj_empty_slot;
