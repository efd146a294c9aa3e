// Rules from a function's code alone. Each path is followed from the entry, and the frame is noted
// at each instruction. The outcome counts only if it all adds up: every instruction is understood,
// paths that meet agree, and each return finds the stack as the function was given it.
#pragma once

#include "base/text.h"
#include "io/unwind/cpu.h"
#include "io/unwind/frame.h"
#include "io/unwind/listed_source.h"

struct sj_function_code {
	const struct sj_cpu *cpu;
	uint64_t start; // of `code`
	struct sj_text code;
	uint64_t entry;
	// The code is this function's and no other's. So what no path reaches is the target of a
	// table of jumps, or of an exception.
	bool is_whole;
	// An AArch64 PLT has pushed two words, of which the upper is the return address.
	bool follows_plt;
};

// What following a function found. Zeroed at first, and reused for one function after another.
struct sj_flow {
	sj_rule_ranges rules;     // ascending; none unless it adds up
	SJ_VEC(uint64_t) callees; // what it calls, or jumps to in the end
	// The code saves its return address or returns. That shows `entry` to be a function's
	// start, and not a mere label within one.
	bool shows_entry;

	// The rest is for flow.c alone.
	SJ_VEC(struct sj_flow_point) points;
	SJ_VEC(uint32_t) pending, after_calls;
};

void sj_flow_deinit(struct sj_flow *flow);

// Takes time and memory linear in the code. Fails only when memory runs out.
enum symjet_result sj_flow_follow(struct sj_flow *flow, const struct sj_function_code *function);
