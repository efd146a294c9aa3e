// Source lines and inlined frames from DWARF 2 to 5.
//
//   lines.c      the source: one unit from its bytes to a draft
//   coverage     which addresses each unit has
//   scopes       functions and inlined calls, with names, ranges, parents and foreign units
//   line_program rows
//   folding      which function has code that is in doubt, with name_fit and shared_starts
//   flatten      scopes and rows to pieces
//   links, split the other files: of dwz, .dwo and .dwp
//   file, unit, entry, form: sections, units, entries and values
#pragma once

#include "io/dwarf/code_map.h"
#include "io/dwarf/links.h"
#include "io/line_source.h"

struct sj_dwarf_input {
	struct sj_elf *elf;
	struct sj_elf *code; // the file that holds the instructions; may be NULL
	// These two as for sj_code_map_init().
	const char *section;
	const sj_placements *placements;
	struct sj_dwarf_places *places; // the source takes it over, even if opening fails
};

// The source needs neither of the two ELF handles afterwards.
enum symjet_result sj_dwarf_open_lines(const struct sj_dwarf_input *input,
				       struct sj_line_source **source);

// Finds every file that the DWARF refers to, and reports each to `linker`. `problem` gets the
// message about the first file that could not be found, or "".
enum symjet_result sj_dwarf_list_links(struct sj_elf *elf, struct sj_linker linker,
				       char problem[SJ_PROBLEM_MAX]);
