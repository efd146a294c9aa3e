// Saved stacks that were left in a recording's file, read by the worker that unwinds them.
#pragma once

#include "engine/replay/chunk.h"
#include "io/perf/file.h"

// One thread's. Zeroed at first, but for the file.
struct sj_stack_reads {
	const struct sj_perf_file *file;
	sj_bytes bytes; // the last read of this chunk
	uint64_t offset;
	uint16_t part;
};

void sj_stack_reads_deinit(struct sj_stack_reads *reads);

// Gives the stack of the chunk's sample `raw`, which lasts until the next call.
enum symjet_result sj_stack_reads_get(struct sj_stack_reads *reads,
				      const struct sj_replay_chunk *chunk,
				      const struct sj_raw_sample *raw, const char **stack);

// Ends a chunk. Fails if the file has changed under its stacks.
enum symjet_result sj_stack_reads_end(struct sj_stack_reads *reads);
