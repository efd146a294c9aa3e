// report: totals of one input or several, which the library counts and writes.
#pragma once

#include "cli/options.h"

// Gives the exit status.
int run_report(struct options *options);
