// Samples as evidence: JIT code runs only once it has been announced, so a sample can show how
// much of a perf map had been written by its time.
#pragma once

#include "engine/machine/machine.h"

// An instruction that was executed in user code.
struct sj_sampled {
	uint64_t addr, time;
	uint32_t pid;
};

// Takes them in time order, once their maps are published, and before they or any later sample
// are resolved. One thread at a time.
enum symjet_result sj_note_samples(struct symjet_engine *engine, const struct sj_sampled *samples,
				   size_t count);
