// The demangled names of one table, made on first use and kept as long as it is.
#pragma once

#include <stdatomic.h>

#include "symjet.h"

// A zeroed one is empty.
struct sj_demangled {
	_Atomic(void *) pages;
};

void sj_demangled_deinit(struct sj_demangled *demangled);

// Replaces the name in `symbol`, which is symbol `number` of `count`, if it is mangled. Takes
// no lock. Adds what it allocates to `*bytes`.
enum symjet_result sj_demangled_get(struct sj_demangled *demangled, uint32_t count, uint32_t number,
				    struct symjet_symbol *symbol, size_t *bytes);
