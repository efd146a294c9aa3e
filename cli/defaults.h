// What the command line leaves out, settled from what it gives.
#pragma once

#include "cli/options.h"

void apply_defaults(struct options *options);
