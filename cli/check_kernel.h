// check-kernel: a line for each function on which vmlinux and kallsyms differ.
#pragma once

#include "cli/options.h"

// Gives the exit status.
int run_check_kernel(const struct options *options);
