// Finding a DSO's symbols by their names.
#pragma once

#include "base/result.h"
#include "base/strings.h"

// Zeroed at first. The first symbol_starts_find() fills it.
struct symbol_starts {
	struct sj_strings names; // mangled
	SJ_VEC(uint32_t) latest; // by a name's number: its last index in `entries`, plus one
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

// Gives the wanted symbol's objdump address, or SYMJET_NO_OFFSET if no address fits or several do.
enum symjet_result symbol_starts_find(struct symbol_starts *starts, struct symjet_engine *engine,
				      uint32_t dso, struct wanted_symbol wanted, uint64_t *start);
