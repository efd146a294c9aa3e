// Defines the twins that symjet/twins.h declares: variants of calls, named with _r, that hand their
// error message to the caller. Each copies the message before its thread can do anything else.
#include <stdio.h>

#define SYMJET_TWIN(call, arguments, ...) \
	SYMJET_API enum symjet_result call##_r(__VA_ARGS__, struct symjet_error *error) \
	{ \
		enum symjet_result result = call arguments; \
		if (result != SYMJET_OK && error) \
			snprintf(error->message, sizeof error->message, "%s", \
				 symjet_last_error()); \
		return result; \
	}

#include "symjet.h"
