// Turns one Go function's pc-value tables into pieces of a draft.
#pragma once

#include "base/line_draft.h"
#include "io/go/calls.h"

// Code that has one position in the source. It runs to the start of the next.
struct sj_go_run {
	uint64_t start; // in its function
	int32_t file, line;
	int32_t call; // the innermost inlined one; negative if there is none
};

// Drafts the functions of one unit. Set the first four fields, and zero the rest.
struct sj_go_drafter {
	const struct sj_go_tables *tables;
	const struct sj_go_calls *calls;
	struct sj_line_draft *draft;
	uint64_t text_budget; // bytes of different names

	struct sj_map texts; // the draft's numbers plus one, by part and offset
	// Of the present function.
	struct sj_go_function function;
	uint64_t size;
	SJ_VEC(struct sj_go_run) runs;
	struct sj_map sites; // the node of each call's site, plus one
};

void sj_go_drafter_deinit(struct sj_go_drafter *drafter);

// Functions must come in order.
enum symjet_result sj_go_draft_function(struct sj_go_drafter *drafter, size_t index);
