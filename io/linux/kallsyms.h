// /proc/kallsyms and System.map.
#pragma once

#include "base/strings.h"
#include "base/symbol.h"

// The smallest page of any machine. The kernel and its modules move by whole pages.
#define SJ_KERNEL_PAGE ((uint64_t)4096)

struct sj_kallsyms {
	// Sorted and sizeless, each with the most that it may cover. Those that name
	// nothing are left out.
	sj_symbols symbols;
	// "[xfs]", "[bpf]" and so on: a symbol's `owner` is its number here plus one.
	struct sj_strings owners;
	struct sj_arena names;
	const char *path; // that it was read from
};

// Fills a zeroed struct, which needs deinit either way. `root` is as for sj_read_rows().
enum symjet_result sj_kallsyms_read(const char *root, const char *path,
				    struct sj_kallsyms *kallsyms);
void sj_kallsyms_deinit(struct sj_kallsyms *kallsyms);

// The `owner` of a module's symbols; 0 if it has none here.
uint16_t sj_kallsyms_owner(const struct sj_kallsyms *kallsyms, const char *module);

// The name of an owner other than 0.
static inline const char *sj_kallsyms_owner_name(const struct sj_kallsyms *kallsyms, size_t owner)
{
	return kallsyms->owners.list.at[owner - 1]->text;
}

// The address of one of the kernel's own symbols, or 0. `symbols` may come from kallsyms or from an
// ELF file.
uint64_t sj_kernel_symbol(const sj_symbols *symbols, const char *name);

// Where the kernel starts: the first of _text and _stext that is not zero; else 0.
uint64_t sj_kernel_start(const sj_symbols *symbols);
