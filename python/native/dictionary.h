// Distinct UTF-8 strings in Arrow's layout. Static functions often share a name, and
// both pandas and Arrow's group-by need a dictionary without duplicates.
#pragma once

#include "failure.h"

// All zeroes is an empty dictionary.
struct sjpy_dictionary {
	char *bytes;
	size_t size, capacity;
	int32_t *offsets; // count + 1
	uint32_t *hashes;
	size_t count;
	uint32_t *slots; // an index + 1, or 0 if free
	size_t slot_count;
};

// Bytes that are not UTF-8 are stored as \xNN.
enum symjet_result sjpy_dictionary_add(struct sjpy_dictionary *dictionary, const char *text,
				       size_t length, struct sjpy_failure *failure, int32_t *index);
void sjpy_dictionary_deinit(struct sjpy_dictionary *dictionary);
