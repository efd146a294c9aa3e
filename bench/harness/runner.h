// Registers benchmarks and runs them. Every selected one is set up first; then
// they take turns, so that a drift in the machine's speed reaches all alike.
#pragma once

#include "base/vec.h"

#define MAX_COUNTERS 6

struct counter {
	const char *name;
	double value;
};

// One repetition.
struct run {
	size_t iterations;
	double real_ns, cpu_ns; // of all iterations; the CPU time is the whole process's
	struct counter counters[MAX_COUNTERS];
	size_t counter_count;
};

// Only what lies between these is timed. They may be called many times in a run.
void run_start(struct run *run);
void run_stop(struct run *run);

void run_count(struct run *run, const char *name, double value);

double now_ns(void);

struct benchmark {
	// `setup` makes `state`, and may correct `items`. Only `run` is required.
	void (*setup)(struct benchmark *benchmark);
	void (*run)(struct benchmark *benchmark, struct run *run);
	void (*teardown)(struct benchmark *benchmark);
	struct workload *workload;
	const struct peer *peer;
	size_t argument;
	size_t items; // in one iteration
	size_t threads;
	bool once; // one iteration is enough
	void *state;

	char name[96];
	size_t iterations;
	SJ_VEC(struct run) runs;
};

typedef SJ_VEC(struct benchmark) benchmark_list;

// Does nothing unless the filter selects the name.
SJ_PRINTF(2) void benchmark_add(struct benchmark benchmark, const char *name_format, ...);

void benchmarks_run(void);
