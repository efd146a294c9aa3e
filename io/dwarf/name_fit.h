// Whether a function of DWARF is the one that a symbol names.
#pragma once

#include "base/strings.h"

struct sj_symbol_name {
	const char *text;
	// `text` demangled, without parameters. Filled in when first needed, and empty if `text` is
	// not mangled.
	sj_bytes readable;
	bool is_read;
};

static inline void sj_symbol_name_deinit(struct sj_symbol_name *symbol)
{
	free(symbol->readable.at);
}

// `name` is a linkage name, or a name qualified by its parents, as in a::b. It may be NULL.
enum symjet_result sj_name_fits(struct sj_symbol_name *symbol, const struct sj_string *name,
				bool *fits);

// Finds the symbol's name among `names`, mangled or demangled. `*name` is NULL if it is not there.
enum symjet_result sj_find_name(struct sj_symbol_name *symbol, const struct sj_strings *names,
				const struct sj_string **name);
