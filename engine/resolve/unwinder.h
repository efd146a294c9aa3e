// Unwinding saved stacks against a machine's processes.
#pragma once

#include "engine/machine/machine.h"
#include "io/unwind/walk.h"

// One thread's. Zeroed at first, but for the engine.
struct sj_unwinder {
	struct symjet_engine *engine;
	bool is_plain; // see sj_walk()

	// The rest is for unwinder.c alone.
	struct sj_map places; // from a DSO to its place in `held`, plus one
	SJ_VEC(struct sj_held_rules) held;
	struct sj_known_rule *known; // the latest answers, by a hash of the address
};

// Lets go of the rules that it has used, so that they can be evicted. It may then be used again.
void sj_unwinder_let_go(struct sj_unwinder *unwinder);
void sj_unwinder_deinit(struct sj_unwinder *unwinder);

// A thread as a sample caught it.
struct sj_saved_thread {
	uint32_t pid;
	uint64_t time; // the engine's
	struct sj_stack stack;
	struct sj_registers registers; // with the program counter and the stack pointer
};

// Writes its user frames to two columns of a batch, which have room for sj_walk_most_rows(). It is
// called outside read-side sections, and fails only on a passing fault.
enum symjet_result sj_unwind(struct sj_unwinder *unwinder, const struct sj_saved_thread *thread,
			     uint64_t *addrs, uint32_t *flags, struct sj_walked *walked);
