// collect: copies what the samples of a recording, or whole processes, need.
#pragma once

#include "cli/options.h"

// Reads an input, unless the options give none and name a process or --elf. Gives the exit status.
int run_collect(struct options *options);
