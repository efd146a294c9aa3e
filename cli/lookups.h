// The field `lookup`: the objdump address at which a frame is to be looked up, for
// whoever has only a build-id and that address. It takes headers alone.
#pragma once

#include "cli/worker.h"

// Fills the worker's `lookups`. `frames` may be NULL. Otherwise a caller is looked up
// in its frame's DSO, should the byte before it lie in another.
enum symjet_result find_lookups(struct worker *worker, const struct chunk *chunk,
				const struct symjet_frame *frames);
