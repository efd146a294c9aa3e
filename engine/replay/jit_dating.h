// A recording has no record of when JIT code changed, but a sample in JIT code shows how much of a
// perf map had been written (see resolve/samples.h). The engine must learn that from a chunk before
// that chunk or any later one is resolved. Workers find such samples and load their perf maps in
// parallel, and then tell the engine in the order of their chunks.
#pragma once

#include "engine/replay/chunk.h"
#include "engine/resolve/samples.h"

// What the workers share.
struct sj_jit_turns {
	pthread_mutex_t lock; // guards `passed`
	pthread_cond_t changed;
	uint64_t passed;
};

// One worker's. Zeroed at first, but for the first three.
struct sj_jit_dating {
	struct symjet_engine *engine;
	struct sj_jit_turns *turns;
	bool swap;
	SJ_VEC(struct sj_sampled) sampled;
	struct sj_jit_samples found;
};

void sj_jit_dating_deinit(struct sj_jit_dating *dating);

// Every chunk that has a turn must come here once, since later ones wait for it.
enum symjet_result sj_jit_dating_add(struct sj_jit_dating *dating,
				     const struct sj_replay_chunk *chunk);
