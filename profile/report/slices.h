// Spreading a loop over a report's threads.
#pragma once

#include "profile/report/report.h"

struct sj_slice {
	_Alignas(64) size_t first, end;
	unsigned worker; // below the report's threads
	sj_bytes out;    // empty at first, and then written out in order
};

typedef enum symjet_result sj_slice_fn(void *context, struct sj_slice *slice);

// Calls `work` for each `step` of `count` items.
enum symjet_result sj_for_slices(const struct sj_report *report, size_t count, size_t step,
				 sj_slice_fn *work, void *context);
