// The shared libraries under --libraries.
#pragma once

#include "bench/workloads/image.h"

// Gives `*count` distinct libraries, or fewer with a warning. They are the same
// on every run, are chosen without regard to name or size, and last until exit.
const struct image *libraries_get(size_t *count);
