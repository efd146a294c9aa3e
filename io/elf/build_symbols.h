// All the symbols of one build, from its main file and its debug file.
#pragma once

#include "io/elf/elf.h"

struct sj_build_symbols {
	sj_symbols symbols;           // names live as long as the files' handles
	bool stripped;                // no .symtab had local symbols
	char problem[SJ_PROBLEM_MAX]; // a damaged part that was left out
};

// Fills a zeroed `out`; the caller frees `symbols.at` with sj_large_free(), even on failure. Either
// file may be NULL, but not both. Of a relocatable file, only `section` is read.
enum symjet_result sj_elf_build_symbols(struct sj_elf *main, struct sj_elf *debug,
					const char *section, struct sj_build_symbols *out);

// A hash of the parts of this file that its symbols are made from, leaving out those that a
// build-id vouches for. So equal build-ids and equal digests mean equal symbols. The sections that
// are read stay in memory for sj_elf_build_symbols(). Damage does not make the call fail.
enum symjet_result sj_elf_digest(struct sj_elf *elf, uint64_t *digest);
