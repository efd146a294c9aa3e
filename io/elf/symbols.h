// Which entries of a file's symbol tables can name an address, and where they lie.
#pragma once

#include "base/symbol.h"
#include "io/elf/handle.h"

// What .symtab shows of a file's local functions. Of several tables, the greatest counts.
enum sj_locals {
	SJ_LOCALS_ABSENT,   // there is no .symtab, or `strip -x` has left only their files' names
	SJ_LOCALS_DOUBTFUL, // `ld -x`, `strip -g` and plain assembly leave tables that look alike
	SJ_LOCALS_LISTED,
};

// What the tables read so far show of functions that are not in them. Zeroed at first.
struct sj_census {
	enum sj_locals locals;
	bool lost_descriptors; // some ppc64 function could not be followed to its code
};

// Appends .symtab and .dynsym as sj_elf_symbols() does, but with every sizeless symbol
// still reaching to its section's end. The census changes only on success.
enum symjet_result sj_symbols_read(struct sj_elf *elf, struct sj_elf *code, const char *section,
				   sj_symbols *symbols, struct sj_census *census);
