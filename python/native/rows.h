// A batch of the caller's rows, in the form that the library takes.
#pragma once

#include "base/vec.h"
#include "columns.h"

// All zeroes is an empty one.
struct sjpy_rows {
	struct symjet_batch batch; // of the usable rows
	size_t count;              // of all
	SJ_VEC(uint32_t) kept;     // the usable rows' numbers, unless all are usable
	// Used only for columns that the library cannot read in place.
	SJ_VEC(uint64_t) addrs, times;
	SJ_VEC(uint32_t) owners, flags;
};

void sjpy_rows_deinit(struct sjpy_rows *rows);

// Rows with a null, or with an owner or flags beyond 32 bits, are not usable. False if memory
// ran out.
bool sjpy_rows_take(struct sjpy_rows *rows, enum symjet_space space, const struct sjpy_input *input,
		    size_t first, size_t count);

// Moves an item for each usable row to that row's place, and gives the others `filler`.
void sjpy_rows_spread(const struct sjpy_rows *rows, void *items, const void *filler, size_t size);
