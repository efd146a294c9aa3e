// Naming PLT stubs: a stub jumps through a GOT entry, and the relocation that fills
// the entry says for what.
#pragma once

#include "base/symbol.h"
#include "io/elf/handle.h"

#define SJ_PLT_SECTIONS 5

// Where a file's stubs lie, whatever its machine. A debug file knows too.
struct sj_plt_ranges {
	struct {
		uint64_t start, size;
	} at[SJ_PLT_SECTIONS];
	size_t count;
};

enum symjet_result sj_plt_ranges_read(struct sj_elf *elf, struct sj_plt_ranges *ranges);

static inline bool sj_plt_ranges_hold(const struct sj_plt_ranges *ranges, uint64_t addr)
{
	for (size_t i = 0; i < ranges->count; i++)
		if (addr - ranges->at[i].start < ranges->at[i].size)
			return true;
	return false;
}

// Sets the size to 0 of each symbol that starts among the stubs. Such symbols are the linker's
// labels, or IFUNCs that it moved there with their own size, and would run over other stubs.
enum symjet_result sj_plt_disarm_labels(struct sj_elf *elf, sj_symbols *symbols);

// Appends the stubs. Call it last: those of IFUNCs take their names from `symbols`.
enum symjet_result sj_plt_name_stubs(struct sj_elf *elf, sj_symbols *symbols);

// Whether sj_plt_name_stubs() may read this section, besides .dynsym and its strings.
bool sj_plt_reads(const struct sj_elf *elf, const struct sj_section *section);
