// The string interner: one copy of each string, numbered in the order added. A string
// is any bytes. A zeroed interner is empty.
#pragma once

#include "base/arena.h"
#include "base/hash.h"
#include "base/vec.h"

// A string keeps its address for as long as its interner lives.
struct sj_string {
	uint64_t hash;
	uint32_t number; // its index in `list`
	uint32_t length;
	char text[]; // and then a NUL
};

struct sj_strings {
	SJ_VEC(const struct sj_string *) list;
	struct sj_set set;
	struct sj_arena arena;
	uint64_t seed; // if random, input cannot choose collisions; set it before adding strings
};

void sj_strings_deinit(struct sj_strings *strings);

// NULL if it has not been added.
const struct sj_string *sj_strings_find(const struct sj_strings *strings, const void *text,
					size_t length);

// Finds or adds. NULL when memory runs out.
const struct sj_string *sj_strings_intern(struct sj_strings *strings, const void *text,
					  size_t length);

// sj_strings_adopt() interns a string of another interner with the same seed, without hashing it
// again. Before adopting all the strings of `other`, prefetch them so that their cache misses
// overlap.
const struct sj_string *sj_strings_adopt(struct sj_strings *strings,
					 const struct sj_string *string);
void sj_strings_prefetch(const struct sj_strings *strings, const struct sj_strings *other);
