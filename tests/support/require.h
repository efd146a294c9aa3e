// Support code has no caller that could recover, so it aborts.
#pragma once

#include <stdio.h>
#include <stdlib.h>

#define REQUIRE(condition) \
	((condition) ? (void)0 \
		     : (fprintf(stderr, "%s:%d: failed: %s\n", __FILE__, __LINE__, #condition), \
			abort()))
