// The field `lookup`: the objdump address at which a frame is to be looked up, for whoever has only
// a build-id and that address. Outside the kernel, a file's headers are enough to find it.
#pragma once

#include "cli/worker.h"

// Fills the worker's `lookups`. `frames` may be NULL. If it is given, and the byte before a return
// address lies in another DSO than the row's frame, the return address itself is the lookup.
enum symjet_result find_lookups(struct worker *worker, const struct chunk *chunk,
				const struct symjet_frame *frames);
