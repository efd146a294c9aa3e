// Writes .eh_frame or .debug_frame with one CIE, and an ELF file around it.
#pragma once

#include "support/elf_writer.h"

struct cfi_bytes {
	const char *at;
	size_t size;
};

// clang-format off
#define CFI(literal) {literal, sizeof(literal) - 1}
// clang-format on

struct cfi_function {
	uint64_t start, size;
	struct cfi_bytes program;
};

#define CFI_FUNCTIONS(...) ((const struct cfi_function[]){__VA_ARGS__, {0}})

// The CIE says what holds at a function's first instruction. Its units are a byte of code, and
// minus a word of data.
struct cfi_file {
	const struct cfi_function *functions; // ends with a zeroed one
	struct elf_file elf;                  // without sections
	struct cfi_bytes text, plt;           // the first bytes of each
	bool is_debug_frame, has_long_lengths, is_signal;
	uint8_t version;  // 0 is 1
	uint8_t encoding; // in .eh_frame; 0 is four signed bytes, counted from themselves
};

enum {
	CFI_PLT_ADDR = TEXT_ADDR + 0x200,
	CFI_CODE_SIZE = 0x240,
};

struct blob cfi_build(const struct cfi_file *file);
