// resolve's binary: frames as the library makes them, then the names of the ids
// used. docs/formats.md gives the layout.
#pragma once

#include "cli/job.h"

extern const struct sink binary_sink;
