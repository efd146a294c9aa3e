// The verb symbolize: a pprof profile in, and the same with its functions and lines out.
#pragma once

#include "cli/options.h"

int run_symbolize(struct options *options);
