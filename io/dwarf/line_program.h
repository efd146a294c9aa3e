// A unit's line program, run: its files, and its rows in sequences.
#pragma once

#include "io/dwarf/code_map.h"
#include "io/dwarf/unit.h"

// A row holds up to the next row of its sequence.
struct sj_line_row {
	uint64_t addr; // a symbol address: see code_map.h
	uint32_t file, line, column;
};

struct sj_sequence {
	uint64_t start, end;
	uint32_t first_row, row_count;   // of which there is at least one
	uint32_t first_file, first_line; // even if a later row at its start has replaced them
};

struct sj_source_file {
	struct sj_dwarf_value name;
	uint64_t directory;
};

typedef SJ_VEC(struct sj_source_file) sj_source_files;

// A zeroed one is empty.
struct sj_line_program {
	const struct sj_dwarf_unit *unit;
	SJ_VEC(struct sj_line_row) rows;
	SJ_VEC(struct sj_sequence) sequences; // those in placed sections, sorted by start
	uint64_t discarded_end;               // end of the longest discarded sequence at address 0
	// Indexed by DWARF's numbers. Before DWARF 5 those start at 1, so item 0 of each list is a
	// placeholder.
	sj_source_files directories, files;
	sj_bytes bytes;
};

void sj_line_program_deinit(struct sj_line_program *program);

// Replaces the contents of `program`, which keeps a pointer to the unit. Only the unit's root need
// have been read.
enum symjet_result sj_line_program_run(struct sj_line_program *program,
				       const struct sj_dwarf_unit *unit,
				       const struct sj_code_map *code, struct sj_effort *effort);

// Replaces the contents of `path`, which has no NUL. It is empty if there is no such file.
enum symjet_result sj_line_program_path(const struct sj_line_program *program, uint64_t file,
					sj_bytes *path);
