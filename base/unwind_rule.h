// Compact unwind rules: how to get from the code at one address to its caller, in eight bytes.
// They follow only the program counter, the stack pointer and the frame pointer.
//
// The CFA, or canonical frame address, is the stack pointer that the caller had before its call.
#pragma once

#include "base/vec.h"

enum sj_rule_kind {
	SJ_RULE_ABSENT,  // no rule here, but another source of rules may have one
	SJ_RULE_UNKNOWN, // no rule here, and no other source can have one
	SJ_RULE_OUTERMOST,
	SJ_RULE_SWITCHES, // the caller's frame may be on another stack
	SJ_RULE_FROM_SP,  // the CFA is `size` above the stack pointer
	SJ_RULE_FROM_FP,  // or above the frame pointer
	SJ_RULE_GENERAL,  // only the full row of call frame information will do
	SJ_RULE_SIGNAL,   // the kernel has saved all registers, `size` above the stack pointer
	// The frame pointer leads to a frame record: the caller's frame pointer, and then the
	// return address.
	SJ_RULE_RECORD,
	SJ_RULE_RECORD_AT_CALLS, // the same, but not for code that was interrupted here
	SJ_RULE_JIT,             // treat it as JIT code, which has no rules but keeps frame records
};

#define SJ_RULE_MOST_SIZE ((1 << 25) - 1)

struct sj_rule {
	uint32_t kind : 4;
	uint32_t loses_fp : 1;
	uint32_t interrupts : 1;   // the caller made no call, but was interrupted
	uint32_t is_from_code : 1; // read from the instructions; overrides any FDE's row
	uint32_t size : 25;
	// Where the caller's frame pointer and the return address are saved, counted from the CFA.
	// 0 if they are still in their registers.
	int16_t fp_at, ra_at;
};

// A rule holds from `start` to the start of the next piece. The last piece has SJ_RULE_ABSENT.
struct sj_rule_piece {
	uint64_t start;
	struct sj_rule rule;
};

typedef SJ_VEC(struct sj_rule_piece) sj_rule_draft;

static inline uint64_t sj_rule_bits(struct sj_rule rule)
{
	union {
		struct sj_rule rule;
		uint64_t bits;
	} both = {rule};
	return both.bits;
}

// Ranges must come in ascending order. The part of a range that overlaps earlier ones is dropped.
enum symjet_result sj_rule_draft_add(sj_rule_draft *draft, uint64_t start, uint64_t end,
				     struct sj_rule rule);
