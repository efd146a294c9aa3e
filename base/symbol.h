// A symbol as a file states it: what io/ reads and index/ builds tables from.
#pragma once

#include "base/large.h"
#include "base/vec.h"

// The first four flags rank aliases: read as a number, the greater wins.
enum sj_symbol_flag {
	SJ_SYMBOL_GLOBAL = 1 << 0,
	SJ_SYMBOL_STRONG = 1 << 1, // not weak
	SJ_SYMBOL_TYPED = 1 << 2,
	SJ_SYMBOL_SIZED = 1 << 3,
	SJ_SYMBOL_CODE = 1 << 4,
	SJ_SYMBOL_IFUNC = 1 << 5,
	// A label inside this symbol names the code that follows the label, as in kallsyms. This is
	// for the kernel's untyped entry code, and for modules, whose names must not depend on
	// whether they come from the file or from kallsyms.
	SJ_SYMBOL_YIELDS = 1 << 6,
};

struct sj_symbol {
	uint64_t start;
	// Without SJ_SYMBOL_SIZED, the most that the symbol may cover. A symbol of size 0 names
	// nothing, but still ends the sizeless symbol before it.
	uint64_t size;
	const char *name; // not terminated
	uint32_t length;
	uint16_t flags;
	uint16_t owner; // in kallsyms, its module's number; 0 for the kernel
};

typedef SJ_LARGE_VEC(struct sj_symbol) sj_symbols;

// Negative if `a` is the better name for an address that both start at.
int sj_symbol_compare_aliases(const struct sj_symbol *a, const struct sj_symbol *b);

// Orders by name alone, for qsort.
int sj_symbol_compare_names(const void *a, const void *b);

bool sj_symbol_is_named(const struct sj_symbol *symbol, const char *name);

// Sorts by start. False when memory runs out.
bool sj_symbols_sort(sj_symbols *symbols);

// The index of the first of the sorted symbols that starts at or after `addr`.
size_t sj_symbols_from(const sj_symbols *symbols, uint64_t addr);
