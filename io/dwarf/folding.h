// Which function has the code at an address, where DWARF leaves that in doubt.
//
// Linkers and compilers fold identical functions into one copy, which keeps all their symbols. One
// of those symbols names the code, and the code must not get another function's lines. But where a
// function's name differs from the symbol's, the two are mostly just aliases. So the function's
// lines are dropped only on evidence of folding.
//
// gold also leaves a discarded function at its offset in its section, which may be in live code.
#pragma once

#include "io/dwarf/line_program.h"
#include "io/dwarf/scopes.h"
#include "io/dwarf/shared_starts.h"
#include "io/line_source.h"

struct sj_folding {
	struct sj_symbol_finder symbols;
	const struct sj_shared_starts *shared;
	// Whether another unit has code or lines that start at an address too.
	enum symjet_result (*is_contested)(void *context, uint64_t addr, bool *is_contested);
	void *context;
};

// Empties the ranges and sequences that must not count, and adds ranges of SJ_BLANK_SCOPE.
enum symjet_result sj_settle_folds(const struct sj_folding *folding, struct sj_namer *namer,
				   struct sj_scopes *scopes, struct sj_line_program *program);
