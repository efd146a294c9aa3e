// One sample's stack, from wherever perf has put it: the sampled instruction, the kernel's frames,
// then the user's. docs/recordings.md lists the ways.
#pragma once

#include "engine/replay/chunk.h"
#include "engine/resolve/unwinder.h"
#include "io/perf/reader.h"

// One thread's. Zeroed at first, but for the reader and the unwinder's engine.
struct sj_stacks {
	const struct sj_perf_reader *reader;
	struct sj_unwinder unwinder;
	// Two columns of a batch, with one count.
	SJ_VEC(uint64_t) addrs;
	SJ_VEC(uint32_t) flags;
};

void sj_stacks_deinit(struct sj_stacks *stacks);

// Appends a sample's rows, and fills in what the read stage has left of `sample`.
enum symjet_result sj_stacks_add(struct sj_stacks *stacks, const struct sj_raw_sample *raw,
				 struct symjet_sample *sample);

// The same for another member of the last sample's group.
enum symjet_result sj_stacks_repeat(struct sj_stacks *stacks, const struct symjet_sample *last,
				    struct symjet_sample *sample);
