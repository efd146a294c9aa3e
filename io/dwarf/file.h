// The debug sections of one ELF file, and where its units lie. Immutable once it is open.
#pragma once

#include "io/dwarf/form.h"
#include "io/elf/paged.h"

enum sj_debug_section {
	SJ_DEBUG_INFO,
	SJ_DEBUG_ABBREV,
	SJ_DEBUG_STR,
	SJ_DEBUG_STR_OFFSETS,
	SJ_DEBUG_RNGLISTS,
	SJ_DEBUG_CU_INDEX,
	// The rest are only in the file that has the addresses.
	SJ_DEBUG_LINE,
	SJ_DEBUG_LINE_STR,
	SJ_DEBUG_ADDR,
	SJ_DEBUG_RANGES,
	SJ_DEBUG_ARANGES,
	SJ_DEBUG_SECTIONS,
};

enum sj_dwarf_role {
	SJ_DWARF_MAIN,
	SJ_DWARF_ALT,   // what dwz has found in several files, and moved out of them
	SJ_DWARF_SPLIT, // a .dwo or a .dwp
};

struct sj_unit_header {
	uint64_t offset, size; // in .debug_info; the size includes the header's
	uint64_t abbrev_offset;
	uint64_t dwo_id; // from DWARF 5 on
	struct sj_dwarf_format format;
	uint8_t type, header_size;
};

struct sj_dwarf_file {
	struct sj_pager pager;
	struct sj_paged sections[SJ_DEBUG_SECTIONS];
	enum sj_dwarf_role role;
	SJ_VEC(struct sj_unit_header) units; // in order, without type units. Empty for a .dwp
	uint64_t first_damage;               // offset of the first bad header plus one, or 0

	// The SJ_DWARF_ALT file that this file refers to, if any. sj_link_alt() sets these two.
	struct sj_dwarf_file *alt;
	char alt_problem[SJ_PROBLEM_MAX]; // why the alt file could not be opened
};

// `starts` is as in struct sj_code_map, and NULL unless relocations are to be applied.
enum symjet_result sj_dwarf_file_open(struct sj_elf *elf, enum sj_dwarf_role role,
				      const uint64_t *starts, struct sj_dwarf_file **file);

// Accepts NULL, and clears the pointer.
void sj_dwarf_file_close(struct sj_dwarf_file **file);

// The size of its sections.
uint64_t sj_dwarf_file_size(const struct sj_dwarf_file *file);

// SYMJET_BAD_DATA, with no message, if no sound header is there.
enum symjet_result sj_dwarf_header_at(const struct sj_dwarf_file *file, uint64_t offset,
				      struct sj_unit_header *header);

// The listed unit that holds an offset; else NULL.
const struct sj_unit_header *sj_dwarf_unit_at(const struct sj_dwarf_file *file, uint64_t offset);
