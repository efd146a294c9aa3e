// What is known of a function's frame at one of its instructions, from reading the code before it.
// x86_code.h and aarch64_code.h apply an instruction to it, and flow.h follows a whole function.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define SJ_LOST INT32_MIN

struct sj_frame {
	// How far the CFA is above the stack pointer, and above the frame pointer; or SJ_LOST.
	int32_t depth, fp_depth;
	int16_t fp_at, ra_at; // as in a rule
	bool has_fp, has_ra;  // their registers still hold them
	uint16_t constant;    // in AArch64's x12, where gcc puts the size of a large frame; or 0
};

enum sj_control {
	SJ_UNDECODED,
	SJ_GOES_ON,
	SJ_PADS, // and goes on
	SJ_CALLS,
	SJ_BRANCHES, // or goes on
	SJ_JUMPS,
	SJ_RETURNS,
	SJ_TRAPS,
};

struct sj_instruction {
	enum sj_control control;
	uint8_t size;
	bool is_direct;
	int64_t distance; // from its own start to the target, if it is direct
};

// A depth, once its register has risen by so much.
static inline int32_t sj_depth_after(int32_t depth, int64_t rise)
{
	const int64_t most = 1 << 24;
	return depth == SJ_LOST || depth - rise < 0 || depth - rise > most
		       ? SJ_LOST
		       : (int32_t)(depth - rise);
}
