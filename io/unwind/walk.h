// Walking a saved stack from the interrupted function to the outermost. No caller is guessed: where
// the rules end, so does the stack. docs/stacks.md gives them.
//
//   cfi, cfi_rows, expression   the format of .eh_frame and .debug_frame
//   source, *_source            compact rules, from those or from the code itself
//   frame, *_code, flow         following a function's instructions
//   start_up, lax_cfi           where that takes the place of call frame information
//   step                        one rule applied to registers
//   walk                        which rule, and when to stop
#pragma once

#include "io/unwind/cpu.h"
#include "io/unwind/source.h"

enum sj_code_kind {
	SJ_CODE_UNMAPPED,
	SJ_CODE_WITHOUT_FILE,
	SJ_CODE_JIT,
	SJ_CODE_IN_FILE,
};

// What lies at a runtime address.
struct sj_code {
	enum sj_code_kind kind;
	uint32_t dso;
	// The rest are for code in a file.
	struct sj_rule rule;
	const struct sj_cfi *cfi; // what `rule` was made from, or NULL
	uint64_t objdump_addr;
};

struct sj_walk {
	struct sj_stack stack;
	const struct sj_registers *registers; // with the program counter and the stack pointer
	uint64_t highest_addr; // that is mapped; bits above it are pointer authentication's
	// Fails only on a passing fault.
	enum symjet_result (*find)(void *context, uint64_t runtime_addr, struct sj_code *code);
	void *context;
	// Two columns of a batch, with room for sj_walk_most_rows().
	uint64_t *addrs;
	uint32_t *flags;
};

enum sj_walk_end {
	SJ_WALK_WHOLE,
	SJ_WALK_SHORT_COPY,
	SJ_WALK_NO_FILE,
	SJ_WALK_OTHER_STACK,
	SJ_WALK_NO_RULES,
};

struct sj_walked {
	uint32_t rows; // at least one
	enum sj_walk_end end;
	uint32_t dso; // the file that is missing, or else that of the last row; or 0
};

// A frame takes at least a word of the stack, unless it was interrupted.
static inline size_t sj_walk_most_rows(size_t stack_size)
{
	return stack_size / sizeof(uint32_t) + 2;
}

// With `is_plain`, the walk follows every register from the start. Otherwise it uses the compact
// rules, and starts again the plain way only if it lacks a register. The outcome is the same.
enum symjet_result sj_walk(const struct sj_walk *walk, bool is_plain, struct sj_walked *walked);
