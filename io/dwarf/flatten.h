// Cuts a unit's code wherever its row or its innermost scope changes, and makes the draft's pieces.
#pragma once

#include "io/dwarf/line_program.h"
#include "io/dwarf/scopes.h"

// One thread's memory, from one unit to the next. A zeroed one is empty.
struct sj_flattener {
	SJ_VEC(struct sj_scope_range) heap;
	SJ_VEC(struct sj_scope_change) changes;
	SJ_VEC(uint32_t) call_nodes; // by scope; 0 until it is made
	SJ_VEC(uint32_t) file_texts; // by file, plus one
	sj_bytes path;
};

void sj_flattener_deinit(struct sj_flattener *flattener);

enum symjet_result sj_flatten(struct sj_flattener *flattener, const struct sj_scopes *scopes,
			      const struct sj_line_program *program, struct sj_effort *effort,
			      struct sj_line_draft *draft);
