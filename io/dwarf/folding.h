// Linkers and compilers fold identical functions into one copy, which keeps all their symbols.
// One of those names the code, and it must not get another function's lines.
//
// A function whose name is not its symbol's is mostly just an alias. So its lines are doubted only
// on evidence that two functions were defined for its address.
#pragma once

#include "io/dwarf/line_program.h"
#include "io/dwarf/scopes.h"
#include "io/line_source.h"

struct sj_folding {
	struct sj_symbol_finder symbols;
	// Whether another unit has code or lines that start at an address too.
	enum symjet_result (*is_contested)(void *context, uint64_t addr, bool *is_contested);
	void *context;
};

// Gives each function its verdict, and leaves one sequence of those that start together.
enum symjet_result sj_settle_folds(const struct sj_folding *folding, struct sj_namer *namer,
				   struct sj_scopes *scopes, struct sj_line_program *program);
