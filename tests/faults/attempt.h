// Scenarios that must end with the right answers whichever request fails on the way.
#pragma once

#include "check.h"

struct scenario {
	const char *name;
	void (*prepare)(void); // writes its files, once
	void (*run)(void);
};

// Each ends with a zeroed item.
extern const struct scenario loading_scenarios[], line_scenarios[], history_scenarios[],
	stack_scenarios[], supplying_scenarios[], profile_scenarios[];

// Destroyed after each run.
extern struct symjet_engine *engine;

// True if the call failed, which it may only for the injected fault. That then passes.
bool met_fault(enum symjet_result result, const char *file, int line);
#define FAILS(...) met_fault(__VA_ARGS__, __FILE__, __LINE__)

// Repeats a call that fails, once.
#define ATTEMPT(...) \
	for (int tries = 0; FAILS(__VA_ARGS__); tries++) \
	CHECK(!tries)

// With the scratch directory as its symfs, unless `is_local`.
void start_engine(uint32_t threads, bool is_local);

#define EXPECT(pid, time, runtime_addr, expected) \
	do { \
		char name[NAME_SIZE]; \
		ATTEMPT(name_addr(engine, pid, time, runtime_addr, name)); \
		CHECK_SEEING(!strcmp(name, expected), name); \
	} while (0)
