// The work stage of a replay: a chunk's samples as a batch.
#pragma once

#include "engine/replay/jit_dating.h"
#include "engine/replay/stacks.h"

// One worker's. Zeroed at first, but for what the first two need.
struct sj_rows {
	_Alignas(64) struct sj_stacks stacks;
	struct sj_jit_dating dating;
	SJ_VEC(uint64_t) times;
	SJ_VEC(uint32_t) pids;
};

void sj_rows_deinit(struct sj_rows *rows);

// Gives the chunk its rows, so that it needs its records no more.
enum symjet_result sj_rows_make_ahead(struct sj_rows *rows, struct sj_replay_chunk *chunk);

// Completes the chunk. `samples` lasts until the next call.
enum symjet_result sj_rows_fill(struct sj_rows *rows, struct sj_replay_chunk *chunk,
				struct symjet_samples *samples);
