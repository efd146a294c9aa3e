#include "io/elf/plt_stubs.h"

#include <elf.h>

#include "base/arithmetic.h"

// ---- x86 ----

// Stubs start and end on multiples of this.
#define X86_STEP 8

#define TAKE(code, literal) take_bytes(code, literal, sizeof(literal) - 1)

static bool take_bytes(struct sj_cursor *code, const char *bytes, size_t size)
{
	return sj_cursor_left(code) >= size && !memcmp(code->at, bytes, size) &&
	       sj_take(code, size);
}

static void skip_endbr(struct sj_cursor *code)
{
	if (!TAKE(code, "\xf3\x0f\x1e\xfa"))
		TAKE(code, "\xf3\x0f\x1e\xfb");
}

// One instruction that only fills space: int3, a zero byte, or a nop of any length.
static bool take_filler(struct sj_cursor *code)
{
	if (TAKE(code, "\xcc") || TAKE(code, "\0"))
		return true;
	TAKE(code, "\x66");
	return TAKE(code, "\x90") || TAKE(code, "\x0f\x1f\x00") || TAKE(code, "\x0f\x1f\x04\x00") ||
	       TAKE(code, "\x0f\x1f\x40\x00") || TAKE(code, "\x0f\x1f\x44\x00\x00");
}

// push $index; [bnd] jmp .plt
static bool take_lazy_half(struct sj_cursor *code, uint64_t *index)
{
	struct sj_cursor rest = *code;
	if (!TAKE(&rest, "\x68"))
		return false;
	*index = sj_take_u32(&rest);
	TAKE(&rest, "\xf2");
	if (!TAKE(&rest, "\xe9") || !sj_take(&rest, 4))
		return false;
	*code = rest;
	return true;
}

// The header reaches the second entry of .got.plt through %ebx, which tells where %ebx
// points. It is `push N(%ebx)`, or for mold `push %ecx; lea N(%ebx), %ecx`.
static void read_i386_header(struct sj_plt_decoder *decoder, struct sj_cursor code)
{
	skip_endbr(&code);
	if (TAKE(&code, "\xff\xb3") || TAKE(&code, "\x51\x8d\x8b"))
		decoder->ebx = (uint32_t)(decoder->got_plt + 4 - sj_take_u32(&code));
}

// [bnd] jmp *entry. `addr` is that of `code`.
static bool take_jump(const struct sj_plt_decoder *decoder, struct sj_cursor *code, uint64_t addr,
		      uint64_t *got_entry)
{
	const char *start = code->at;
	TAKE(code, "\xf2");
	bool through_ebx = decoder->machine == EM_386 && TAKE(code, "\xff\xa3");
	if (!through_ebx && !TAKE(code, "\xff\x25"))
		return false;
	uint32_t operand = sj_take_u32(code);
	if (decoder->machine != EM_386) {
		*got_entry = addr + (uint64_t)(code->at - start) + (uint64_t)(int32_t)operand;
		return true;
	}
	// mold may write no header. It alone pads with int3, and counts from .got.
	bool is_mold = sj_cursor_left(code) && *code->at == '\xcc';
	uint64_t ebx = decoder->ebx ? decoder->ebx : is_mold ? decoder->got : decoder->got_plt;
	*got_entry = (uint32_t)(operand + (through_ebx ? ebx : 0));
	return true;
}

// [endbr] [mov $index, register] jump [lazy half] fillers; or, where the jump is in
// .plt.sec, [endbr] lazy half, fillers.
static bool take_x86(const struct sj_plt_decoder *decoder, struct sj_cursor *code,
		     struct sj_stub *stub)
{
	const char *start = code->at;
	skip_endbr(code);
	stub->lazy = take_lazy_half(code, &stub->target);
	if (!stub->lazy) {
		if (decoder->machine == EM_386 ? TAKE(code, "\xb9") : TAKE(code, "\x41\xbb"))
			sj_take(code, 4);
		if (!take_jump(decoder, code, stub->start + (uint64_t)(code->at - start),
			       &stub->target))
			return false;
		take_lazy_half(code, &(uint64_t){0});
	}
	while ((code->at - start) % X86_STEP)
		if (!take_filler(code) || code->at - start > 2 * X86_STEP)
			return false;
	return !code->overrun;
}

// ---- AArch64 ----

#define AARCH64_STEP 4

#define BTI_C 0xd503245f
#define AUTIA1716 0xd503219f
#define BR_X17 0xd61f0220
#define NOP 0xd503201f
#define WHOLE UINT32_MAX

// Takes an instruction whose bits under `mask` are `bits`, and returns it; else 0.
static uint32_t take_instruction(struct sj_cursor *code, uint32_t mask, uint32_t bits)
{
	struct sj_cursor rest = *code;
	uint32_t instruction = sj_take_u32(&rest);
	if ((instruction & mask) != bits)
		return 0;
	*code = rest;
	return instruction;
}

// [bti c] adrp x16; ldr x17, [x16, #entry]; [add x16] [autia1716] br x17; and fillers, up
// to 16 or 24 bytes.
static bool take_aarch64(struct sj_cursor *code, struct sj_stub *stub)
{
	const char *start = code->at;
	uint64_t adrp_addr = stub->start + (take_instruction(code, WHOLE, BTI_C) ? 4 : 0);
	uint32_t adrp = take_instruction(code, 0x9f00001f, 0x90000010),
		 ldr = take_instruction(code, 0xffc003ff, 0xf9400211);
	take_instruction(code, 0xffc003ff, 0x91000210); // add
	take_instruction(code, WHOLE, AUTIA1716);
	if (!adrp || !ldr || !take_instruction(code, WHOLE, BR_X17))
		return false;
	uint64_t pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3);
	pages = (uint64_t)sj_sign_extend(pages, 21);
	stub->target =
		(adrp_addr & ~(uint64_t)0xfff) + (pages << 12) + (uint64_t)(ldr >> 10 & 0xfff) * 8;
	if ((code->at - start) % 8 && !take_instruction(code, WHOLE, NOP))
		take_instruction(code, 0xffe0001f, 0xd4200000); // brk
	struct sj_cursor longer = *code;
	if (code->at - start == 16 && take_instruction(&longer, WHOLE, NOP) &&
	    take_instruction(&longer, WHOLE, NOP))
		*code = longer;
	return true;
}

bool sj_plt_decode(struct sj_plt_decoder *decoder, struct sj_cursor code, uint64_t addr,
		   sj_stubs *stubs)
{
	code.swap = SJ_HOST_IS_BIG; // instructions are little-endian, whatever the data is
	if (decoder->machine == EM_386 && !decoder->ebx)
		read_i386_header(decoder, code);
	bool is_x86 = decoder->machine != EM_AARCH64;
	for (const char *first = code.at; sj_cursor_left(&code);) {
		struct sj_cursor rest = code;
		struct sj_stub stub = {.start = addr + (uint64_t)(code.at - first)};
		if (!(is_x86 ? take_x86(decoder, &rest, &stub) : take_aarch64(&rest, &stub))) {
			sj_take(&code, is_x86 ? X86_STEP : AARCH64_STEP);
			continue;
		}
		stub.size = (uint64_t)(rest.at - code.at);
		code = rest;
		if (!sj_vec_push(stubs, stub))
			return false;
	}
	return true;
}
