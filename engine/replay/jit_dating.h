// JIT code changes without a record. A chunk's samples tell the engine what they show of that,
// before they or any later ones are resolved. Each worker finds those of its own chunk, and loads
// their processes' maps. Only the telling is done in turn.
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
