// From a dictionary's indexes to plain strings. Arrow's own cast waits for memory twice a row,
// which with a large dictionary was a quarter of the Spark stage's time in Python.
#pragma once

#include <symjet.h>

// Arrow's buffers of a dictionary array that starts at their first row.
struct sjpy_coded {
	size_t count;
	const int32_t *indexes;
	const uint8_t *validity; // or NULL
	const int32_t *offsets;  // the dictionary's
	const char *bytes;
};

// Writes `count` + 1 offsets, and returns the strings' size. Past INT32_MAX they are useless.
SYMJET_API uint64_t sjpy_plain_offsets(const struct sjpy_coded *coded, int32_t *offsets);
SYMJET_API void sjpy_plain_bytes(const struct sjpy_coded *coded, const int32_t *offsets,
				 char *bytes);
