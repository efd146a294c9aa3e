// collect: copies what the samples of a recording, or whole processes, need.
#pragma once

#include "cli/options.h"

// Reads an input only if given one, or no process. Gives the exit status.
int run_collect(struct options *options);
