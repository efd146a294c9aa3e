// A file's executable sections, at two kinds of address: those that DWARF uses, and the symbol
// addresses, which the build's symbols use. The two differ in a relocatable file, and in a kernel
// whose symbols come from kallsyms. A section is placed if its symbol address is known.
#pragma once

#include "io/elf/sections.h"

struct sj_placement {
	size_t section; // its index
	uint64_t addr;
};

typedef SJ_VEC(struct sj_placement) sj_placements;

struct sj_code_section {
	uint64_t start, size;
	uint64_t bias; // from DWARF's addresses to the symbols'
	size_t index;
	bool is_placed;
};

struct sj_code_map {
	SJ_VEC(struct sj_code_section) sections; // by start
	// In a relocatable file all sections start at 0, so each is given a start of its own. By
	// index; NULL in other files.
	uint64_t *starts;
	bool is_kernel; // or a module
};

// Without `placements`, a linked file's sections are placed at their own addresses. Of a
// relocatable file only `section` is then placed, at 0. Fills a zeroed struct, which needs deinit
// even on failure.
enum symjet_result sj_code_map_init(struct sj_code_map *code, struct sj_elf *elf,
				    const char *section, const sj_placements *placements);
void sj_code_map_deinit(struct sj_code_map *code);

// NULL if the address is in no code. Linkers leave what they discard at 0, 1, -1 or -2.
const struct sj_code_section *sj_code_section_at(const struct sj_code_map *code, uint64_t addr);

// Turns the end of a DWARF range that starts in `section` into a symbol address, cut to the end of
// the code.
static inline uint64_t sj_code_end(const struct sj_code_map *code,
				   const struct sj_code_section *section, uint64_t end)
{
	const struct sj_code_section *last =
		code->starts ? section : &code->sections.at[code->sections.count - 1];
	return SJ_MIN(end, last->start + last->size) + section->bias;
}
