// What the library's tables do not answer directly: a symbol by its name, and its size.
#pragma once

#include "base/strings.h"

// Zeroed, it has not been filled.
struct symbol_list {
	bool is_filled;
	struct sj_strings names;
	SJ_VEC(uint64_t) starts; // by their numbers; SYMJET_NO_OFFSET if several have the name
};

void symbol_list_deinit(struct symbol_list *list);

// Gives SYMJET_NO_OFFSET unless exactly one symbol of the DSO has the name.
enum symjet_result symbol_start(struct symbol_list *list, struct symjet_engine *engine,
				uint32_t dso, const char *name, size_t length, uint64_t *start);

// Of the symbol that names `frame`, and starts at that objdump address.
enum symjet_result symbol_size(struct symjet_engine *engine, struct symjet_frame frame,
			       uint64_t start, uint64_t *size);
