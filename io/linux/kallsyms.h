// /proc/kallsyms and System.map.
#pragma once

#include "base/arena.h"
#include "base/hash.h"
#include "base/symbol.h"

struct sj_kallsyms {
	// Sorted and sizeless, each with the most that it may cover. Those that name
	// nothing are left out.
	sj_symbols symbols;
	// "[xfs]", "[bpf]" and so on: a symbol's `owner` is its index here plus one.
	SJ_VEC(const char *) owners;
	struct sj_map owner_numbers;
	struct sj_arena names;
	const char *path; // that it was read from
};

// Fills a zeroed struct, which needs deinit either way. `root` is as for sj_read_rows().
enum symjet_result sj_kallsyms_read(const char *root, const char *path,
				    struct sj_kallsyms *kallsyms);
void sj_kallsyms_deinit(struct sj_kallsyms *kallsyms);

// The address of one of the kernel's own symbols, in either kind of list; else 0.
uint64_t sj_kernel_symbol(const sj_symbols *symbols, const char *name);

// Where the kernel starts: the first of _text and _stext that is not zero; else 0.
uint64_t sj_kernel_start(const sj_symbols *symbols);
