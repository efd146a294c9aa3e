// Samples as evidence: JIT code runs only once it has been announced, so a sample can show how
// much of a perf map had been written by its time.
#pragma once

#include "engine/machine/machine.h"

// An instruction that was executed in user code.
struct sj_sampled {
	uint64_t addr, time;
	uint32_t pid;
};

struct sj_in_jit {
	uint64_t dso; // first, as the key to sort by
	struct sj_code_query query;
};

// The next `count` queries are of this object.
struct sj_jit_group {
	struct sj_object *object; // a reference, or NULL
	size_t count;
};

// The samples that may be such evidence, by their process's JIT object. A zeroed struct is empty.
struct sj_jit_samples {
	SJ_VEC(struct sj_in_jit) unsorted;
	SJ_VEC(struct sj_code_query) queries;
	SJ_VEC(struct sj_jit_group) groups;
};

void sj_jit_samples_deinit(struct sj_jit_samples *found);

// Fills it anew from samples in time order, whose maps are published. It loads their objects.
enum symjet_result sj_jit_samples_find(struct sj_jit_samples *found, struct symjet_engine *engine,
				       const struct sj_sampled *samples, size_t count);

// Tells the objects of them: in time order, on one thread at a time, and before they or any later
// sample are resolved.
enum symjet_result sj_jit_samples_note(struct sj_jit_samples *found);
