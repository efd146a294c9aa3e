// Runs an x86 program one instruction at a time, and unwinds its stack at each. The truth to
// compare with is a list of the calls that have been made and have not returned.
#pragma once

#include "engine/resolve/unwinder.h"

struct stepped {
	size_t steps;
	size_t ends[SJ_WALK_NO_RULES + 1];
	size_t complete; // stacks that had every caller that is known
	size_t signals;
};

// It steps from the program's first `int3` to its second, and fails the test at any caller that is
// not the true one. Skips it where that cannot be done.
struct stepped step_through(const char *path, size_t stack_size);
