// A function saves x29 and x30 before it uses them for anything else, and then they are found in
// their slots. So only these matter: loads and stores of the two, changes of the stack pointer,
// and the setting of the frame pointer. Chapter C4 of Arm's manual has the encodings.
#include "io/unwind/aarch64_code.h"

#include "io/unwind/code_window.h"

enum {
	SIZE_REGISTER = 12,
	FP = 29,
	LINK = 30,
	SP = 31,
};

static uint32_t field(uint32_t bits, unsigned low, unsigned width)
{
	return bits >> low & ((1U << width) - 1);
}

static int64_t signed_field(uint32_t bits, unsigned low, unsigned width)
{
	return (int64_t)field(bits, low, width) -
	       ((int64_t)field(bits, low + width - 1, 1) << width);
}

static int32_t depth_of(const struct sj_frame *frame, unsigned number)
{
	return number == SP ? frame->depth : number == FP ? frame->fp_depth : SJ_LOST;
}

static void set_depth(struct sj_frame *frame, unsigned number, int32_t depth)
{
	if (number == FP) {
		frame->fp_depth = depth;
		frame->has_fp = false;
	} else if (number == SP) {
		frame->depth = depth;
		if (depth != SJ_LOST && frame->fp_at < -depth)
			frame->fp_at = 0;
		if (depth != SJ_LOST && frame->ra_at < -depth)
			frame->ra_at = 0;
	}
}

// Notes a load or store of a register at `depth` bytes below the CFA.
static void transfer(struct sj_frame *frame, bool loads, unsigned number, int32_t depth)
{
	if (number != FP && number != LINK)
		return;
	int16_t *slot = number == FP ? &frame->fp_at : &frame->ra_at;
	bool *is_in_register = number == FP ? &frame->has_fp : &frame->has_ra;
	if (loads) {
		*is_in_register = *slot && *slot == -(int64_t)depth;
		frame->fp_depth = number == FP ? SJ_LOST : frame->fp_depth;
	} else if (*is_in_register && !*slot && depth > 0 && depth <= INT16_MAX)
		*slot = (int16_t)-depth;
}

static void access_memory(uint32_t bits, struct sj_frame *frame)
{
	bool is_vector = field(bits, 26, 1), is_pair = field(bits, 27, 3) == 5,
	     is_single = field(bits, 27, 3) == 7, is_scaled = field(bits, 24, 1);
	unsigned base = field(bits, 5, 5), size = field(bits, 30, 2);
	// 1 moves the base after the access, and 3 before.
	unsigned indexing = is_pair ? field(bits, 23, 2) : is_scaled ? 0 : field(bits, 10, 2);
	int64_t offset;
	if (is_pair)
		offset = signed_field(bits, 15, 7) * (4 << (is_vector ? size : size / 2));
	else if (is_single && is_scaled)
		offset = (int64_t)field(bits, 10, 12) << size;
	else if (is_single && !field(bits, 21, 1))
		offset = signed_field(bits, 12, 9);
	else
		return;
	int32_t before = depth_of(frame, base),
		first = indexing == 1 ? before : sj_depth_after(before, offset);
	bool loads = field(bits, 22, 1);
	if (!is_vector && size == (is_pair ? 2 : 3) && (is_pair || !field(bits, 23, 1))) {
		transfer(frame, loads, field(bits, 0, 5), first);
		if (is_pair)
			transfer(frame, loads, field(bits, 10, 5), sj_depth_after(first, 8));
	}
	if (indexing & 1)
		set_depth(frame, base, sj_depth_after(before, offset));
}

static void compute(uint32_t bits, struct sj_frame *frame)
{
	unsigned target = field(bits, 0, 5);
	int32_t source = depth_of(frame, field(bits, 5, 5));
	int64_t sign = field(bits, 30, 1) ? -1 : 1;
	if ((bits & 0xbf800000) == 0x91000000) { // add or sub, with a constant
		int64_t amount = (int64_t)field(bits, 10, 12) << 12 * field(bits, 22, 1);
		set_depth(frame, target, sj_depth_after(source, sign * amount));
	} else if ((bits & 0xbfe00000) == 0x8b200000) { // with a register
		bool is_known = frame->constant && field(bits, 16, 5) == SIZE_REGISTER &&
				!field(bits, 10, 3);
		set_depth(frame, target,
			  is_known ? sj_depth_after(source, sign * frame->constant) : SJ_LOST);
	} else if ((bits & 0xff800000) == 0x92000000 || (bits & 0xffa0f800) == 0x04205000) {
		set_depth(frame, target, SJ_LOST); // `and`, which aligns; SVE's addvl and addpl
	}
}

static struct sj_instruction direct(enum sj_control control, int64_t instructions)
{
	return (struct sj_instruction){control, 4, true, 4 * instructions};
}

static struct sj_instruction control_of(uint32_t bits)
{
	if (field(bits, 26, 5) == 0x05) // b, bl
		return direct(bits >> 31 ? SJ_CALLS : SJ_JUMPS, signed_field(bits, 0, 26));
	if (bits >> 24 == 0x54 || field(bits, 25, 6) == 0x1a) // b.cond, cbz, cbnz
		return direct(SJ_BRANCHES, signed_field(bits, 5, 19));
	if (field(bits, 25, 6) == 0x1b) // tbz, tbnz
		return direct(SJ_BRANCHES, signed_field(bits, 5, 14));
	static const enum sj_control by_register[8] = {SJ_JUMPS, SJ_CALLS, SJ_RETURNS};
	enum sj_control control = bits == 0xd503201f ? SJ_PADS : SJ_GOES_ON;
	if (bits >> 25 == 0x6b) // br, blr, ret, and their forms that authenticate
		control = by_register[field(bits, 21, 3)];
	else if (bits >> 21 == 0x6a1 || !(bits >> 16)) // brk, udf
		control = SJ_TRAPS;
	return (struct sj_instruction){control, .size = 4};
}

struct sj_instruction sj_aarch64_apply(struct sj_text code, struct sj_frame *frame)
{
	if (sj_text_length(code) < 4)
		return (struct sj_instruction){.control = SJ_UNDECODED};
	uint32_t bits = sj_instruction_at(code.at);
	struct sj_instruction instruction = control_of(bits);
	if ((field(bits, 25, 4) & 5) == 4)
		access_memory(bits, frame);
	else
		compute(bits, frame);
	if (instruction.control == SJ_CALLS)
		frame->has_ra = false;
	if (field(bits, 0, 5) == SIZE_REGISTER && instruction.control == SJ_GOES_ON) {
		bool is_mov = (bits & 0xffe00000) == 0xd2800000;
		frame->constant = is_mov ? (uint16_t)field(bits, 5, 16) : 0;
	}
	return instruction;
}
