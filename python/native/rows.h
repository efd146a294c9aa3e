// A batch of the caller's rows, in the form that symjet_resolve() takes.
#pragma once

#include "columns.h"

// Small enough that a batch's frames are still in the cache when they are encoded.
#define SJPY_BATCH 4096

// Used only for columns that the library cannot read in place.
struct sjpy_scratch {
	uint64_t addrs[SJPY_BATCH], times[SJPY_BATCH];
	uint32_t owners[SJPY_BATCH], flags[SJPY_BATCH];
	uint16_t kept[SJPY_BATCH];
};

// Rows with a null, or with an owner or flags beyond 32 bits, get SYMJET_BAD_INPUT.
// Where `chains` is NULL, no lines are read.
enum symjet_result sjpy_resolve_rows(struct symjet_engine *engine, enum symjet_space space,
				     const struct sjpy_input *input, size_t first, size_t count,
				     struct sjpy_scratch *scratch, struct symjet_frame *frames,
				     struct symjet_chain *chains);
