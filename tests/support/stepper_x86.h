// Steps through an x86 program under ptrace.
#pragma once

#include "support/stepper.h"

// It goes from the program's first `int3` to its second, or else to its end. Skips the test where
// that cannot be done.
struct stepped step_through(const char *path, size_t stack_size);
