// Which options go together.
#pragma once

#include "cli/options.h"

// Exits if the verb lacks an option that it needs, or two options contradict each other.
void check_usage(const struct options *options);
