// Reading a file's code by its addresses, mostly in ascending order.
#pragma once

#include "base/limits.h"
#include "base/text.h"
#include "io/cursor.h"
#include "io/elf/elf.h"

#define SJ_CODE_WINDOW (256 * SJ_KIB)

struct sj_code_window {
	struct sj_elf *elf;
	sj_segments segments; // the executable ones
	uint64_t start;
	sj_bytes bytes;
};

// Needs deinit even if it fails.
enum symjet_result sj_code_window_init(struct sj_code_window *window, struct sj_elf *elf);
void sj_code_window_deinit(struct sj_code_window *window);

// At most `size` bytes, and at most SJ_CODE_WINDOW. They last until the next call.
enum symjet_result sj_code_at(struct sj_code_window *window, uint64_t addr, uint64_t size,
			      struct sj_text *code);

// Consumes these bytes if the code begins with them.
#define SJ_TAKE_CODE(code, literal) sj_take_code(code, literal, sizeof(literal) - 1)

static inline bool sj_take_code(struct sj_text *code, const char *bytes, size_t size)
{
	bool matches = sj_text_length(*code) >= size && !memcmp(code->at, bytes, size);
	code->at += matches ? size : 0;
	return matches;
}

// x86's mark on the target of an indirect call.
static inline bool sj_take_endbr(struct sj_text *code)
{
	return SJ_TAKE_CODE(code, "\xf3\x0f\x1e\xfa") || SJ_TAKE_CODE(code, "\xf3\x0f\x1e\xfb");
}

// Reads an AArch64 instruction. They are little-endian in any file.
static inline uint32_t sj_instruction_at(const char *bytes)
{
	struct sj_cursor cursor = sj_cursor_of(bytes, 4, SJ_HOST_IS_BIG);
	return sj_take_u32(&cursor);
}
