// One sample's stack, from wherever perf has put it: the sampled instruction, the kernel's frames,
// then the user's. docs/recordings.md lists the ways.
#pragma once

#include "engine/replay/stack_reads.h"
#include "engine/resolve/unwinder.h"

// One thread's. Zeroed at first, but for what the first three need.
struct sj_stacks {
	bool swap;
	struct sj_stack_reads reads;
	struct sj_unwinder unwinder;
	// Two columns of a batch, with one count.
	SJ_VEC(uint64_t) addrs;
	SJ_VEC(uint32_t) flags;
};

void sj_stacks_deinit(struct sj_stacks *stacks);

// Appends the rows of a chunk's next sample, and fills in what the read stage has left of it.
enum symjet_result sj_stacks_add(struct sj_stacks *stacks, struct sj_replay_chunk *chunk,
				 size_t index);

// Ends a chunk: lets go of unwind rules, and fails if the file has changed under its stacks.
enum symjet_result sj_stacks_end(struct sj_stacks *stacks);
