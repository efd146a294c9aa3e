// Samples of a recording with their stacks named, in memory of its own.
#pragma once

#include "columns.h"

enum sjpy_field {
	SJPY_FIELD_SYMBOL,
	SJPY_FIELD_OFFSET,
	SJPY_FIELD_STATUS,
	SJPY_FIELD_DSO,
	SJPY_FIELD_BUILD_ID,
};

struct sjpy_wanted {
	uint32_t fields; // a bit for each enum sjpy_field
	uint32_t lists;  // and for each enum sjpy_list
	bool demangle;
};

// A sample has the next `depth` rows, whatever its `first` says.
struct sjpy_batch {
	struct symjet_sample *samples;
	uint64_t *addrs;
	size_t sample_count, row_count;
	size_t capacity; // for either
	struct sjpy_query *query;
	struct sjpy_output output;
};

// NULL if memory ran out.
struct sjpy_batch *sjpy_batch_create(struct symjet_engine *engine, struct sjpy_wanted wanted,
				     size_t capacity);
SYMJET_API void sjpy_batch_destroy(struct sjpy_batch *batch);

bool sjpy_batch_has_room(const struct sjpy_batch *batch, size_t samples, size_t rows);

// `rows` has the stacks end to end, with plain uint64 addresses. A failure is the query's.
enum symjet_result sjpy_batch_append(struct sjpy_batch *batch, const struct symjet_sample *samples,
				     size_t count, const struct sjpy_input *rows);
