// info: a file's headers, and the search for its symbols.
#pragma once

#include "cli/options.h"

// Gives the exit status.
int run_info(const struct options *options);
