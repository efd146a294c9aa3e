// The verb index: a stored index for each build among the given files and folders.
#pragma once

#include "cli/options.h"

int run_index(const struct options *options);
