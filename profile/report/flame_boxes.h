// The boxes of a flame graph. Row 0 is the whole profile, and above it come commands, where there
// are any, and then functions. A box's children lie from its left on, in the order of their names.
#pragma once

#include "profile/report/stack_names.h"

struct sj_box {
	uint64_t start, weight;
	uint64_t baseline; // the same stacks' weight in the baseline, not yet scaled
	uint32_t row;
	uint32_t name;       // in struct sj_stack_names
	uint32_t frame;      // that of its first sample; 0 for a command, and in row 0
	uint32_t first, end; // its stacks, while it is laid out
	uint32_t children;   // their number, with those too narrow to draw
};

struct sj_boxes {
	SJ_VEC(struct sj_box) list; // the widest first, and of those the lowest
	size_t rows;
	uint64_t left_out; // boxes not in the list whose parent is in it
	uint64_t widest_left_out;
	uint64_t gone; // the baseline's weight in stacks that have no box now
};

// Fills a zeroed `boxes` with at most SJ_MAX_FLAME_BOXES. The caller frees the list even if this
// fails.
enum symjet_result sj_boxes_init(struct sj_boxes *boxes, const struct sj_report *report,
				 const struct sj_stack_names *names);
