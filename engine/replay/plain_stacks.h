// The commonest stack, made quickly: a call chain that starts at the sampled instruction, with the
// kernel's frames, if any, and then the user's. stacks.c handles every kind of stack, and this
// module must agree with it.
#pragma once

#include "engine/replay/stacks.h"

// A stack's depth is hard to predict, and so is the end of a loop over its rows. Rows are therefore
// written in bunches of this many.
#define SJ_BUNCH 8

// As sj_stacks_add(), but false for any other stack, or if the columns lack room for it.
bool sj_stacks_add_plain(struct sj_stacks *stacks, const struct sj_raw_sample *raw,
			 struct symjet_sample *sample);
