#include "io/unwind/x86_code.h"

#include "base/arithmetic.h"
#include "io/unwind/code_window.h"

// Registers, as instructions number them. MEMORY stands for an operand that is no register.
enum {
	SP = 4,
	FP = 5,
	MEMORY = 16,
};

struct decoder {
	struct sj_cursor rest;
	unsigned word, rex;
	struct sj_frame *frame;
};

// The two that a ModRM byte gives. In some instructions `first` is a part of the opcode.
struct operands {
	unsigned first, second;
};

static struct operands take_operands(struct decoder *decoder)
{
	unsigned byte = sj_take_u8(&decoder->rest), mode = byte >> 6, base = byte & 7;
	struct operands operands = {(byte >> 3 & 7) | (decoder->rex & 4) << 1,
				    mode == 3 ? base | (decoder->rex & 1) << 3 : MEMORY};
	base = mode != 3 && base == 4 ? sj_take_u8(&decoder->rest) & 7 : base;
	sj_take(&decoder->rest, mode == 1 ? 1 : mode == 2 || (!mode && base == 5) ? 4 : 0);
	return operands;
}

static int64_t take_constant(struct decoder *decoder, bool is_byte)
{
	if (is_byte)
		return sj_sign_extend(sj_take_u8(&decoder->rest), 8);
	return (int32_t)sj_take_u32(&decoder->rest);
}

static enum sj_control overwrite(struct sj_frame *frame, unsigned number)
{
	if (number == SP)
		frame->depth = SJ_LOST;
	if (number == FP) {
		frame->fp_depth = SJ_LOST;
		frame->has_fp = false;
	}
	return SJ_GOES_ON;
}

static enum sj_control push(struct decoder *decoder, unsigned number)
{
	struct sj_frame *frame = decoder->frame;
	frame->depth = sj_depth_after(frame->depth, -(int64_t)decoder->word);
	if (number == FP && frame->has_fp && !frame->fp_at && frame->depth > 0 &&
	    frame->depth <= INT16_MAX)
		frame->fp_at = (int16_t)-frame->depth;
	return SJ_GOES_ON;
}

static enum sj_control pop(struct decoder *decoder, unsigned number)
{
	struct sj_frame *frame = decoder->frame;
	bool restores = number == FP && frame->fp_at && frame->depth == -frame->fp_at;
	frame->depth = sj_depth_after(frame->depth, decoder->word);
	overwrite(frame, number);
	if (restores) {
		frame->has_fp = true;
		frame->fp_at = 0;
	}
	return SJ_GOES_ON;
}

// A sum, a comparison or the like, with a constant.
static enum sj_control compute(struct decoder *decoder, unsigned opcode)
{
	const unsigned add = 0, sub = 5, cmp = 7;
	struct operands operands = take_operands(decoder);
	int64_t constant = take_constant(decoder, opcode != 0x81);
	struct sj_frame *frame = decoder->frame;
	if (operands.second != SP || (operands.first != add && operands.first != sub))
		return operands.first == cmp ? SJ_GOES_ON : overwrite(frame, operands.second);
	frame->depth = sj_depth_after(frame->depth, operands.first == add ? constant : -constant);
	return SJ_GOES_ON;
}

static enum sj_control apply_with_operands(struct decoder *decoder, unsigned opcode)
{
	struct sj_frame *frame = decoder->frame;
	struct operands operands = take_operands(decoder);
	switch (opcode) {
	case 0x39: // cmp
	case 0x3b:
	case 0x85: // test
		return SJ_GOES_ON;
	case 0x01: // add
	case 0x29: // sub
	case 0x31: // xor
	case 0xd1: // a shift by one
		return overwrite(frame, operands.second);
	case 0x89: // mov
		overwrite(frame, operands.second);
		if (operands.first == SP && operands.second == FP)
			frame->fp_depth = frame->depth;
		return SJ_GOES_ON;
	case 0xc1: // a shift
	case 0xc6: // mov $constant
	case 0xc7:
		take_constant(decoder, opcode != 0xc7);
		return overwrite(frame, operands.second);
	case 0x03: // add
	case 0x2b: // sub
	case 0x8b: // mov
	case 0x8d: // lea
		return overwrite(frame, operands.first);
	case 0xff:
		return operands.first == 2   ? SJ_CALLS
		       : operands.first == 4 ? SJ_JUMPS
		       : operands.first == 6 ? push(decoder, operands.second)
					     : SJ_UNDECODED;
	default:
		return SJ_UNDECODED;
	}
}

static enum sj_control apply(struct decoder *decoder, unsigned opcode)
{
	unsigned number = (opcode & 7) | (decoder->rex & 1) << 3;
	if (opcode >> 3 == 0x50 >> 3)
		return push(decoder, number);
	if (opcode >> 3 == 0x58 >> 3)
		return pop(decoder, number);
	if (opcode >> 3 == 0xb8 >> 3) { // mov $constant, %register
		sj_take(&decoder->rest, decoder->rex & 8 ? 8 : 4);
		return overwrite(decoder->frame, number);
	}
	switch (opcode) {
	case 0x05: // add, sub or cmp of a constant and %eax
	case 0x2d:
	case 0x3d:
		take_constant(decoder, false);
		return SJ_GOES_ON;
	case 0x68:
	case 0x6a:
		take_constant(decoder, opcode == 0x6a);
		return push(decoder, MEMORY);
	case 0x80:
	case 0x81:
	case 0x83:
		return compute(decoder, opcode);
	case 0x90:
		return SJ_PADS;
	case 0xa1: // mov address, %eax
		sj_take(&decoder->rest, decoder->word);
		return SJ_GOES_ON;
	case 0xc3:
		return SJ_RETURNS;
	case 0xc9: // leave
		decoder->frame->depth = decoder->frame->fp_depth;
		return pop(decoder, FP);
	default:
		return apply_with_operands(decoder, opcode);
	}
}

struct sj_instruction sj_x86_apply(struct sj_text code, unsigned word, struct sj_frame *frame)
{
	struct sj_text rest = code;
	if (sj_take_endbr(&rest))
		return (struct sj_instruction){SJ_GOES_ON, .size = 4};
	if (SJ_TAKE_CODE(&rest, "\xf3\xc3"))
		return (struct sj_instruction){SJ_RETURNS, .size = 2};
	if (SJ_TAKE_CODE(&rest, "\xf3\x90")) // pause
		return (struct sj_instruction){SJ_GOES_ON, .size = 2};
	struct decoder decoder = {sj_cursor_of(code.at, sj_text_length(code), SJ_HOST_IS_BIG), word,
				  .frame = frame};
	unsigned opcode = sj_take_u8(&decoder.rest);
	if (word == 8 && opcode >> 4 == 4) {
		decoder.rex = opcode;
		opcode = sj_take_u8(&decoder.rest);
	}
	bool is_short = opcode >> 4 == 7 || opcode == 0xeb;
	struct sj_instruction instruction = {.is_direct = is_short || opcode >> 1 == 0xe8 >> 1};
	if (instruction.is_direct) {
		instruction.distance = take_constant(&decoder, is_short);
		instruction.control = opcode == 0xe8  ? SJ_CALLS
				      : opcode > 0xe8 ? SJ_JUMPS
						      : SJ_BRANCHES;
	} else {
		instruction.control = apply(&decoder, opcode);
	}
	instruction.size = (uint8_t)(decoder.rest.at - code.at);
	instruction.distance += instruction.size;
	return decoder.rest.overrun ? (struct sj_instruction){.control = SJ_UNDECODED}
				    : instruction;
}
