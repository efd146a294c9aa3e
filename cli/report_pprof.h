// report's pprof. A mapping is a file rather than one process's map of it, and its
// addresses are file offsets, so that processes share locations.
#pragma once

#include "cli/profile.h"

enum symjet_result write_pprof(const struct profile *profile);
