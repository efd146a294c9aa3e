// Consecutive samples on their way from the read stage to a worker.
#pragma once

#include "engine/replay/tasks.h"
#include "io/perf/meta.h"

struct sj_raw_sample {
	const char *record; // held. The members of a group have the same
	const struct sj_perf_event_type *type;
	uint64_t time;            // the engine's
	uint8_t arch;             // an enum sj_perf_arch
	uint8_t stage;            // an enum sj_exec_stage
	bool is_off_cpu, is_kept; // as its entry says
	bool is_misplaced;        // it was not taken at `time`
};

struct sj_replay_chunk {
	_Alignas(64) SJ_VEC(struct sj_raw_sample) raw;
	SJ_VEC(struct symjet_sample) samples; // one for each, which the worker completes
	size_t rows, bytes; // of call chains, and of records with their saved stacks
	uint64_t clock;     // when it was begun
	uint64_t jit_turn;  // from 1, or 0 while no process can have JIT code: see jit_dating.h
	// If its stacks were made ahead, their rows, and `raw` then has no records. Else empty.
	SJ_VEC(uint64_t) addrs;
	SJ_VEC(uint32_t) flags;
	uint64_t stack_ends[SYMJET_STACK_END_COUNT];
};

// Its records are not let go.
static inline void sj_replay_chunk_deinit(struct sj_replay_chunk *chunk)
{
	free(chunk->raw.at);
	free(chunk->samples.at);
	free(chunk->addrs.at);
	free(chunk->flags.at);
}
