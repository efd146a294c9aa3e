// Writes the DWARF that a description gives, in any dialect.
#pragma once

#include "support/elf_writer.h"

// Every unit has these, numbered from 1.
extern const char *const dwarf_files[4];

// A function, or at a greater depth a call that is inlined into the last scope above it.
struct dwarf_scope {
	const char *name;
	unsigned depth;
	uint64_t ranges[3][2];       // starts and ends, of which unused ones are 0
	uint32_t file, line, column; // of the call, or the line of the function
	bool has_no_symbol;
};

struct dwarf_row {
	uint64_t addr;
	uint32_t file, line, column;
	bool ends; // its sequence
};

// Both lists end with a zeroed item.
struct dwarf_unit {
	const struct dwarf_scope *scopes;
	const struct dwarf_row *rows;
};

#define SCOPES(...) ((const struct dwarf_scope[]){__VA_ARGS__, {0}})
#define ROWS_OF(...) ((const struct dwarf_row[]){__VA_ARGS__, {0}})
#define UNITS(...) ((const struct dwarf_unit[]){__VA_ARGS__, {0}})

// These count from TEXT_ADDR, and take any other fields by name.
// clang-format off
#define FUNCTION(n, from, to, ...) {n, 0, {{TEXT_ADDR + (from), TEXT_ADDR + (to)}}, 1, __VA_ARGS__}
#define CALL(d, n, from, to, ...) {n, d, {{TEXT_ADDR + (from), TEXT_ADDR + (to)}}, __VA_ARGS__}
#define ROW(at, ...) {TEXT_ADDR + (at), __VA_ARGS__}
#define END(at) {TEXT_ADDR + (at), .ends = true}
// clang-format on

struct dwarf_program {
	const struct dwarf_unit *units;
	unsigned version; // 0 is 5
	bool is_dwarf64, has_aranges;
	bool shares_origins; // they are in a unit of their own, as after dwz
	size_t filler;       // bytes that nothing uses, in .debug_info and .debug_str
	// Without sections it gets .text, and without symbols one for each range of a function.
	struct elf_file elf;
};

enum dwarf_section {
	DEBUG_INFO,
	DEBUG_ABBREV,
	DEBUG_LINE,
	DEBUG_STR,
	DEBUG_RANGES,
	DEBUG_ARANGES,
	DEBUG_SECTIONS,
};

// For tests that damage them. The offsets are those of the first few units.
struct dwarf_sections {
	struct blob of[DEBUG_SECTIONS];
	size_t info_offsets[4], line_offsets[4];
};

struct dwarf_sections dwarf_encode(const struct dwarf_program *program);

// Frees the sections.
struct blob dwarf_elf(const struct dwarf_program *program, struct dwarf_sections sections);

void dwarf_write(const char *path, const struct dwarf_program *program);

// Two units. The first has `outer` at 0 to 0x40, which inlines `middle` from 0x10 to 0x30 and in
// that `ns::inner` from 0x18 to 0x20. The second has `other` at 0x100 to 0x140.
extern const struct dwarf_unit dwarf_sample[];
#define SAMPLE_DEEPEST \
	"_ZN2ns5innerEv /usr/include/c.h:30:3 < middle /build/inc/b.h:21:4 < outer " \
	"/build/a.c:11:2"
#define SAMPLE_OTHER "other /build/a.c:50:1"
