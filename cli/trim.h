// Keeps a worker's memory level on an endless input.
#pragma once

#include "cli/worker.h"

// Of the DSOs that have been retired, so many of those most to blame are kept for the summary.
#define MOST_BLAMED 4096

// Call it between chunks, and only if what is written needs no name of an earlier chunk.
enum symjet_result trim_worker(struct worker *worker);
