#include "io/elf/plt_stubs.h"

#include <elf.h>

#include "base/text.h"
#include "io/cursor.h"

bool sj_plt_machine_known(uint16_t machine)
{
	return machine == EM_X86_64 || machine == EM_386 || machine == EM_AARCH64;
}

// Instructions are little-endian on all three, whatever the data is. 0 past the end.
static uint32_t word_at(const struct sj_plt_code *code, size_t offset)
{
	struct sj_cursor cursor = sj_cursor_of(code->bytes, code->size, SJ_HOST_IS_BIG);
	sj_take(&cursor, offset);
	return sj_take_u32(&cursor);
}

// Sets the stub's size even if it is no stub, such as the first entry of a lazy PLT.
static bool decode_x86(const struct sj_plt_code *code, size_t offset, struct sj_stub *stub)
{
	const char *base = (const char *)code->bytes;
	struct sj_text text = {base + offset, base + code->size};
	*stub = (struct sj_stub){.start = code->addr + offset, .size = 16};
	bool endbr =
		sj_text_take(&text, "\xf3\x0f\x1e\xfa") || sj_text_take(&text, "\xf3\x0f\x1e\xfb");
	if (endbr && sj_text_take(&text, "\x68")) { // push: the jump is in .plt.sec
		stub->lazy = true;
		stub->target = word_at(code, (size_t)(text.at - base));
		return true;
	}
	if (sj_text_length(text) >= 6 && sj_text_take(&text, "\x41\xbb")) // mold: mov $index, %r11d
		text.at += 4;
	sj_text_take(&text, "\xf2"); // bnd
	bool through_ebx = code->machine == EM_386 && sj_text_take(&text, "\xff\xa3");
	if ((!through_ebx && !sj_text_take(&text, "\xff\x25")) || sj_text_length(text) < 4)
		return false;
	uint32_t operand = word_at(code, (size_t)(text.at - base));
	text.at += 4;
	if (code->machine == EM_386)
		stub->target = (uint32_t)(operand + (through_ebx ? code->got : 0));
	else
		stub->target = code->addr + (uint64_t)(text.at - base) + (uint64_t)(int32_t)operand;
	if ((sj_text_take(&text, "\x66\x90") || sj_text_take(&text, "\x90")) &&
	    text.at == base + offset + 8)
		stub->size = 8;
	return true;
}

// [bti c] adrp x16; ldr x17, [x16, #slot]; add x16; [autia1716] br x17; [nop...]
static bool decode_aarch64(const struct sj_plt_code *code, size_t offset, struct sj_stub *stub)
{
	const uint32_t bti_c = 0xd503245f, br_x17 = 0xd61f0220, nop = 0xd503201f;
	*stub = (struct sj_stub){.start = code->addr + offset, .size = 4};
	size_t at = offset + (word_at(code, offset) == bti_c ? 4 : 0);
	uint32_t adrp = word_at(code, at), ldr = word_at(code, at + 4);
	if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211)
		return false;
	uint64_t pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3);
	pages = (pages ^ 1 << 20) - (1 << 20);
	stub->target = ((code->addr + at) & ~(uint64_t)0xfff) + (pages << 12) +
		       (uint64_t)(ldr >> 10 & 0xfff) * 8;
	size_t end = at + (word_at(code, at + 12) == br_x17 ? 16 : 20);
	if (word_at(code, end - 4) != br_x17)
		return false;
	while (word_at(code, end) == nop)
		end += 4;
	stub->size = end - offset;
	return true;
}

bool sj_plt_decode(const struct sj_plt_code *code, sj_stubs *stubs)
{
	struct sj_stub stub;
	for (size_t offset = 0; offset < code->size; offset += stub.size) {
		bool found = (code->machine == EM_AARCH64 ? decode_aarch64
							  : decode_x86)(code, offset, &stub);
		stub.size = SJ_MIN(stub.size, code->size - offset);
		if (found && !sj_vec_push(stubs, stub))
			return false;
	}
	return true;
}
