// A chunk is a part of the input, parsed into rows, as a sink gets it.
#pragma once

#include "symjet.h"

struct bad_row {
	uint32_t row;
	uint32_t line; // within the chunk, from 1
	const char *fault;
};

struct chunk {
	struct symjet_batch batch;
	// A recording's samples. NULL for plain addresses, where each row is a sample of its own.
	const struct symjet_sample *samples;
	size_t sample_count;
	// Without `samples`: the first row's number, if the job wants numbers, and the
	// pids as given, where NO_PID stands for none.
	uint64_t first_number;
	const uint32_t *pids;
	const struct bad_row *bad;
	size_t bad_count;
	uint32_t dso; // the file that the user asks about, if any
};

static inline struct symjet_samples samples_of(const struct chunk *chunk)
{
	return (struct symjet_samples){chunk->sample_count, chunk->samples, chunk->batch,
				       chunk->first_number};
}
