// The names of functions. An entry with code mostly has none, and refers to one that does.
#pragma once

#include "base/line_draft.h"
#include "io/dwarf/foreign.h"

// Names the functions of the unit that one thread is reading. Set the first four fields, and zero
// the rest.
struct sj_namer {
	const struct sj_dwarf_unit *unit;
	struct sj_foreign_units *foreign[3]; // by role; NULL if there is no such file
	struct sj_effort *effort;
	struct sj_line_draft *draft;

	struct sj_map known; // from a reference to a text, plus one
	sj_parents parents;  // the unit's, once they are needed
	sj_bytes text;
};

void sj_namer_deinit(struct sj_namer *namer);

// Forgets what was learnt of the previous unit.
void sj_namer_clear(struct sj_namer *namer);

#define SJ_UNKNOWN_FILE UINT32_MAX

struct sj_function_name {
	// In the draft: the linkage name, or else the name, with those of its parents in the
	// languages that have namespaces.
	uint32_t text;
	// The file is a number in the unit's line table, and unknown if another unit gives it.
	uint32_t decl_file, decl_line;
};

// For the function at an offset in the unit.
enum symjet_result sj_name_function(struct sj_namer *namer, uint32_t offset,
				    struct sj_function_name *name);

// The text alone, for an inlined call at that offset.
enum symjet_result sj_name_call(struct sj_namer *namer, uint32_t offset,
				const struct sj_entry_values *call, uint32_t *text);
