// Work whose cost should follow its size.
#pragma once

#include <stddef.h>

struct scaling_case {
	const char *name;
	size_t size; // the smaller of the two measured
	// Each runs in a process of its own, in one scratch directory. Only `run` is measured.
	void (*prepare)(size_t size); // may be NULL
	void (*run)(size_t size);
};

// Ends with a zeroed item.
extern const struct scaling_case scaling_cases[];
