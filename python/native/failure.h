// The library's message lasts only until the next call, and cleaning up makes calls.
#pragma once

#include <stdio.h>
#include <symjet.h>

struct sjpy_failure {
	char message[512];
};

static inline enum symjet_result sjpy_fail(struct sjpy_failure *failure, enum symjet_result result,
					   const char *message)
{
	snprintf(failure->message, sizeof failure->message, "%s", message);
	return result;
}

static inline enum symjet_result sjpy_no_memory(struct sjpy_failure *failure)
{
	return sjpy_fail(failure, SYMJET_NO_MEMORY, "out of memory");
}

static inline enum symjet_result sjpy_check(struct sjpy_failure *failure, enum symjet_result result)
{
	return result == SYMJET_OK ? result : sjpy_fail(failure, result, symjet_last_error());
}

#define SJPY_TRY(call) \
	do { \
		enum symjet_result tried = (call); \
		if (tried != SYMJET_OK) \
			return tried; \
	} while (0)
