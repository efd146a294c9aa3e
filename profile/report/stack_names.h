// Frames as folded stacks and flame graphs show them: by name alone, as is the custom. A frame
// without a name is its file's, in brackets.
#pragma once

#include "profile/report/distinct.h"

struct sj_stack_names {
	struct sj_shown *frames;   // their ids are numbers in `list`
	uint32_t *origins;         // likewise, of their commands; 0 if there is none
	SJ_VEC(const char *) list; // the first is ""
	uint32_t *by_text;
	struct sj_strings unnamed;
	SJ_VEC(uint32_t) by_unnamed;
};

void sj_stack_names_deinit(struct sj_stack_names *names);

// Fills a zeroed one, which needs deinit either way.
enum symjet_result sj_stack_names_init(struct sj_stack_names *names,
				       const struct sj_report *report);
