// Turns chains into the values of list columns: one for each level, row after row.
#pragma once

#include "encoder.h"

// All zeroes is an empty one.
struct sjpy_levels {
	size_t count;
	// A number, or a string's index plus one. 0 is null.
	SJ_VEC(uint32_t) values[SJPY_LISTS];
	SJ_VEC(struct symjet_level) fetched;

	// A hold, and what `values` has for each pointer that it has given.
	struct symjet_lines *lines;
	struct sj_map functions, files;
	uint64_t table_bytes; // the cache's, after the last batch
};

void sjpy_levels_deinit(struct sjpy_levels *levels);

// Appends the levels of `count` rows to the `lists` that have their bit set, and writes where
// each row's end. A row whose ids have expired since it was resolved gets one null level.
enum symjet_result sjpy_levels_add(struct sjpy_levels *levels, struct sjpy_encoder *encoder,
				   uint32_t lists, const struct symjet_frame *frames,
				   const struct symjet_chain *chains, size_t count, int32_t *ends);

// Fills Arrow's two buffers. `validity` starts out all set.
void sjpy_levels_copy(const struct sjpy_levels *levels, enum sjpy_list list, uint32_t *values,
		      uint8_t *validity);
