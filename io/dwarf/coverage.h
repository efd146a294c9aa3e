// Which addresses each unit has, found without reading more of it than need be.
#pragma once

#include "base/line_draft.h"
#include "io/dwarf/line_program.h"
#include "io/dwarf/ranges.h"

// A zeroed one is empty.
struct sj_coverage {
	sj_stretches stretches;         // their units are indexes in `with_code`
	SJ_VEC(uint32_t) with_code;     // units of the file
	SJ_VEC(uint32_t) with_discards; // units that have lost some code to the linker
	char problem[SJ_PROBLEM_MAX];   // the first failure to read a unit's addresses
};

// Needs deinit even if it fails.
enum symjet_result sj_coverage_init(struct sj_coverage *coverage, const struct sj_dwarf_file *file,
				    const struct sj_code_map *code, struct sj_effort *effort);
void sj_coverage_deinit(struct sj_coverage *coverage);

// Fills the empty `contested` with the addresses at which two units start code or lines. Where lld
// has folded a function away, only its lines are left, so this runs line programs.
enum symjet_result sj_coverage_contests(const struct sj_coverage *coverage,
					const sj_stretches *stretches,
					const struct sj_dwarf_file *file,
					const struct sj_code_map *code, struct sj_effort *effort,
					struct sj_map *contested);

// Passes on `result`, with the file and the unit put before its error message.
enum symjet_result sj_unit_failure(enum symjet_result result, const struct sj_dwarf_file *file,
				   uint32_t unit);
