// A visit to a stored index: a new engine finds it by build-id, and answers a few addresses.
#pragma once

#include "bench/workloads/workload.h"

#define VISIT_ROWS 5
#define CHECKED_VISIT_ROWS 4000 // every pool has as many

struct visit {
	struct symjet_engine *engine;
	struct symjet_lines *lines;
	struct symjet_frame frames[VISIT_ROWS];
	struct symjet_chain chains[VISIT_ROWS];
	struct symjet_level levels[VISIT_ROWS * SYMJET_MAX_DEPTH];
};

// Fills it for the rows from `first` on, from the store of --index.
void visit_begin(struct visit *visit, const struct workload *workload, size_t first);
void visit_end(struct visit *visit);

// The first row of the next visit.
static inline size_t visit_after(const struct workload *workload, size_t first)
{
	return (first + VISIT_ROWS) % (workload->count - VISIT_ROWS);
}
