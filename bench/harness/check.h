// A benchmark cannot go on after a failure, so these end the program.
#pragma once

#include <err.h>

#include "base/result.h"

#define MUST(call) \
	do { \
		if ((call) != SYMJET_OK) \
			errx(1, "%s", symjet_last_error()); \
	} while (0)

#define MUST_ALLOC(call) \
	do { \
		if (!(call)) \
			errx(1, "out of memory"); \
	} while (0)

static inline void *allocate(size_t count, size_t size)
{
	void *memory = calloc(SJ_MAX(count, 1), size);
	MUST_ALLOC(memory);
	return memory;
}
