// The times of samples, from the first to the last. A zeroed span is empty.
#pragma once

#include <inttypes.h>
#include <stdio.h>

#include "base/vec.h"

#define NANOSECONDS UINT64_C(1000000000)

struct time_span {
	uint64_t first, last;
};

// Ignores times that are not real. A sample without a time has 0, and a sample in which perf has
// summed off-CPU waits has a time centuries away.
static inline void time_span_add(struct time_span *span, uint64_t time)
{
	if (!time || time > INT64_MAX)
		return;
	span->first = span->first ? SJ_MIN(span->first, time) : time;
	span->last = SJ_MAX(span->last, time);
}

#define TIME_SPAN_TEXT 48

// As --time takes it.
static inline const char *time_span_format(struct time_span span, char text[TIME_SPAN_TEXT])
{
	snprintf(text, TIME_SPAN_TEXT, "%" PRIu64 ".%09" PRIu64 ",%" PRIu64 ".%09" PRIu64,
		 span.first / NANOSECONDS, span.first % NANOSECONDS, span.last / NANOSECONDS,
		 span.last % NANOSECONDS);
	return text;
}
