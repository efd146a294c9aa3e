// For the Criterion tests that replay saved stacks.
#pragma once

#include "support/replay.h"
#include "support/saved_stacks.h"

// Restarts the engine, and starts a recording that maps the library "lib".
void start_saving(uint16_t machine, uint32_t stack_size);
void start_saving_with(uint16_t machine, uint32_t stack_size, struct cfi_bytes leaf);

void record_saved(struct perf_sample sample, uint64_t pc, const uint64_t *callers);
#define SAVED(pc, callers, ...) \
	record_saved((struct perf_sample){.pid = PID, __VA_ARGS__}, pc, callers)

// The usual sample, and what it is named.
#define USUAL(...) SAVED(SAVED_LEAF + 4, CALLERS, __VA_ARGS__)
#define CALLERS CHAIN(SAVED_MID + 5, SAVED_START + 6)
#define WHOLE "leaf+0x4<mid+0x5<start+0x6"
