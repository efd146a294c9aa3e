// Whether a function of DWARF is the one that a symbol names.
#pragma once

#include "base/strings.h"

struct sj_symbol_name {
	const char *text;
	// Without its parameters, once that has been needed. Empty if it is not mangled.
	sj_bytes readable;
	bool is_read;
};

static inline void sj_symbol_name_deinit(struct sj_symbol_name *symbol)
{
	free(symbol->readable.at);
}

// `name` is a linkage name, or one with its parents'. It may be NULL.
enum symjet_result sj_name_fits(struct sj_symbol_name *symbol, const struct sj_string *name,
				bool *fits);

// The one of these names that is the symbol's, in either spelling; else NULL.
enum symjet_result sj_find_name(struct sj_symbol_name *symbol, const struct sj_strings *names,
				const struct sj_string **name);
