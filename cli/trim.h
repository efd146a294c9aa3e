// Keeps a worker's memory level on an endless input.
#pragma once

#include "cli/worker.h"

// How many retired DSOs are kept for the summary: this many with the most misses, and as many for
// each reason that stacks stop.
#define MOST_BLAMED 4096

// Call it between chunks, and only if what is written needs no name of an earlier chunk.
enum symjet_result trim_worker(struct worker *worker);
