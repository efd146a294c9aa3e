// The demangled names of one table, made on first use and kept as long as it is.
#pragma once

#include "engine/dso.h"

struct sj_demangled;

// Replaces the name in `symbol`, which is the table's symbol `number`, if it is
// mangled. Takes no lock. The table must be pinned. Adds what it allocates to `*bytes`.
enum symjet_result sj_demangled_get(struct sj_loaded *loaded, uint32_t number,
				    struct symjet_symbol *symbol, size_t *bytes);

void sj_demangled_destroy(struct sj_demangled *demangled);
