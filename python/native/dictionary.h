// Distinct UTF-8 strings, for Arrow. Static functions often share a name, and
// both pandas and Arrow's group-by need a dictionary without duplicates.
#pragma once

#include "base/strings.h"
#include "failure.h"

// All zeroes is an empty dictionary.
struct sjpy_dictionary {
	struct sj_strings strings;
	size_t size;      // of them all, without NULs
	sj_bytes escaped; // scratch
};

// Bytes that are not UTF-8 are stored as \xNN.
enum symjet_result sjpy_dictionary_add(struct sjpy_dictionary *dictionary, const char *text,
				       size_t length, struct sjpy_failure *failure, int32_t *index);

// Lays the strings out as Arrow does: end to end, with one offset more than strings. Those before
// `first` are there already.
void sjpy_dictionary_copy(const struct sjpy_dictionary *dictionary, size_t first, int32_t *offsets,
			  char *bytes);
void sjpy_dictionary_deinit(struct sjpy_dictionary *dictionary);
