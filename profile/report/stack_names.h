// Frames as folded stacks and flame graphs show them: by name alone, as is the custom. A frame
// without a name is shown as its file's name, in brackets.
#pragma once

#include "profile/report/distinct.h"

struct sj_stack_names {
	struct sj_shown *frames;   // their ids are numbers in `list`
	uint32_t *origins;         // by origin: its command's number in `list`, or 0
	SJ_VEC(const char *) list; // the first is ""
	uint32_t *by_text;
	struct sj_strings unnamed;
	SJ_VEC(uint32_t) by_unnamed;
};

void sj_stack_names_deinit(struct sj_stack_names *names);

// Fills a zeroed `names`, which needs deinit even if this fails.
enum symjet_result sj_stack_names_init(struct sj_stack_names *names,
				       const struct sj_report *report);
