// Turns answers into columns. A list has a value for each level, row after row.
#pragma once

#include "encoder.h"

// All zeroes is an empty one.
struct sjpy_levels {
	size_t count;
	// A number, or a string's index plus one. 0 is null.
	SJ_VEC(uint32_t) values[SJPY_LISTS];
	struct sj_map known[SJPY_DICTIONARIES]; // from a string's address to its value
};

void sjpy_levels_deinit(struct sjpy_levels *levels);

// Empties the lists.
void sjpy_levels_clear(struct sjpy_levels *levels);

// For when the strings of earlier answers are gone, and others may take their addresses.
void sjpy_levels_forget_strings(struct sjpy_levels *levels);

// Writes an index or SJPY_NULL for each row's symbol.
enum symjet_result sjpy_levels_symbols(struct sjpy_levels *levels, struct sjpy_encoder *encoder,
				       const struct symjet_answer *answers, size_t count,
				       int32_t *indexes);

// Appends the levels of `count` rows to the `lists` that have their bit set, and writes where
// each row's end.
enum symjet_result sjpy_levels_add(struct sjpy_levels *levels, struct sjpy_encoder *encoder,
				   uint32_t lists, const struct symjet_answer *answers,
				   size_t count, int32_t *ends);

// Fills Arrow's two buffers. `validity` starts out all set.
void sjpy_levels_copy(const struct sjpy_levels *levels, enum sjpy_list list, uint32_t *values,
		      uint8_t *validity);
