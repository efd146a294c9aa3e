// The addresses at which a file's symbol table starts several functions: aliases, or folded code.
#pragma once

#include "io/dwarf/code_map.h"

// A zeroed one knows nothing, and so takes every address for shared. free(at) ends it.
struct sj_shared_starts {
	uint64_t *at; // ascending symbol addresses: see code_map.h
	size_t count;
};

// Fails only on a passing fault.
enum symjet_result sj_shared_starts_init(struct sj_shared_starts *shared, struct sj_elf *elf,
					 const struct sj_code_map *code);

bool sj_start_is_shared(const struct sj_shared_starts *shared, uint64_t addr);
