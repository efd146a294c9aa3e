// Unwinds the stack of a program that is run one instruction at a time. The truth to compare with
// is a list of the calls that have been made and have not returned. stepper_x86.h and
// stepper_aarch64.h run the program and keep that list.
#pragma once

#include <sys/types.h>

#include "engine/resolve/unwinder.h"

enum {
	MOST_STACK = 65536,
	MOST_ROWS = MOST_STACK / 4 + 2,
};

struct stepped {
	size_t steps;
	size_t ends[SJ_WALK_NO_RULES + 1];
	size_t complete; // stacks that had every caller that is known
	size_t signals;
	size_t most_rows;
};

struct call {
	uint64_t return_addr;
	uint64_t sp; // as the callee found it
};

struct stepper {
	pid_t pid;
	size_t stack_size;
	struct sj_unwinder unwinder;
	struct sj_saved_thread thread;
	char stack[MOST_STACK];
	struct call calls[MOST_ROWS];
	size_t depth;
	struct stepped stepped;
};

// For a child process, whose maps the engine has.
struct stepper *stepper_begin(pid_t pid, size_t stack_size);

// Kills the child.
struct stepped stepper_end(struct stepper *stepper);

// Gives how many bytes it could read of the child's memory.
size_t stepper_read(const struct stepper *stepper, uint64_t addr, void *bytes, size_t size);

// Copies the stack, as perf would. If that is another stack than before, the calls are forgotten.
void stepper_save(struct stepper *stepper, const struct sj_cpu *cpu,
		  const struct sj_registers *registers);

// Fails the test at any caller that is not the true one.
void stepper_check(struct stepper *stepper);

static inline uint64_t pc_of(const struct sj_saved_thread *thread)
{
	return thread->registers.at[thread->stack.cpu->pc];
}

// Expects that every stack had all its callers, and reached the outermost.
void expect_whole(struct stepped stepped, size_t least_steps);
