// Writes a stripped Go program: an ELF file with the tables of Go's runtime.
#pragma once

#include "support/elf_writer.h"

// Go's code starts a little into .text, as it does after an external link.
enum {
	GO_TEXT = TEXT_ADDR + 0x100
};

// So many bytes of code that have one position.
struct go_run {
	uint32_t length;
	const char *file;
	int line;
	int call; // the innermost inlined one, counted from 1
};

struct go_call {
	const char *name;
	uint32_t site; // the offset of a run that has the position of the call
};

// Each list ends with a zeroed item.
struct go_function {
	const char *name;
	uint32_t offset;           // from GO_TEXT
	const struct go_run *runs; // NULL for C code, which has no pc-value tables
	const struct go_call *calls;
};

struct go_program {
	int release; // 16, 18, 20 or 26, for Go 1.16 and so on
	bool is_32_bit, is_big_endian;
	unsigned quantum; // 0 is 1
	bool has_frames;  // which each function makes in its first run
	// Pointers are zero in the file, as lld leaves them. With a symbol, they count from it.
	bool is_relocated, uses_symbol;
	bool has_odd_names; // of sections, so that only its note marks it
	// From this offset on, code is in a second text section, `gap` bytes further.
	uint32_t split, gap;
	const struct go_function *functions; // NULL is go_sample
	const struct elf_symbol *symbols;
	const char *build_id;
};

#define GO_RUNS(...) ((const struct go_run[]){__VA_ARGS__, {0}})
#define GO_CALLS(...) ((const struct go_call[]){__VA_ARGS__, {0}})
#define GO_FUNCTIONS(...) ((const struct go_function[]){__VA_ARGS__, {0}})

// main.fold, into which main.mix and main.rotate are inlined; then C code, and main.main.
extern const struct go_function go_sample[];

// The file, and the offsets in it of what tests damage. free(file.bytes) ends it.
struct go_image {
	struct blob file;
	size_t header, index, module;
	size_t first_record, first_lines, first_calls;
};

struct go_image go_build(const struct go_program *program);
