// Finding a DSO's symbols by their names.
#pragma once

#include "base/result.h"
#include "base/strings.h"

// Zeroed at first, and filled when it is first asked.
struct symbol_starts {
	struct sj_strings names; // mangled
	SJ_VEC(uint32_t) latest; // by the numbers of those: an index in `entries`, plus one
	SJ_VEC(struct symbol_entry) entries;
	bool is_filled;
};

void symbol_starts_deinit(struct symbol_starts *starts);

// A name, and the bits of its address that are known already.
struct wanted_symbol {
	const char *name;
	size_t length;
	uint64_t known_mask, known_bits;
};

// Gives its objdump address; SYMJET_NO_OFFSET if there is none, or more than one.
enum symjet_result symbol_starts_find(struct symbol_starts *starts, struct symjet_engine *engine,
				      uint32_t dso, struct wanted_symbol wanted, uint64_t *start);
