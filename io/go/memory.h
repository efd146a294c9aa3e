// A file as the loader would leave it in memory, at its objdump addresses. Go's tables are
// linked by pointers, which lld leaves zero in the file until they are relocated.
#pragma once

#include "io/elf/symtab.h"

struct sj_go_memory {
	struct sj_elf *elf;
	SJ_VEC(GElf_Phdr) loads; // cut to what the file has
	sj_bytes relocations;
	bool has_addends;
	struct sj_symtab dynamic_symbols;
};

// Fills a zeroed `memory`, which needs its deinit even on failure.
enum symjet_result sj_go_memory_init(struct sj_go_memory *memory, struct sj_elf *elf);
void sj_go_memory_deinit(struct sj_go_memory *memory);

// How many bytes the file has from `addr` to the end of its segment, which must have `flags`.
uint64_t sj_go_memory_extent(const struct sj_go_memory *memory, uint64_t addr, uint32_t flags);

// Replaces `bytes` by at most `size` bytes from one segment, as the file stores them.
enum symjet_result sj_go_memory_stored(const struct sj_go_memory *memory, uint64_t addr,
				       uint64_t size, sj_bytes *bytes);

// The same with their pointers relocated, which takes a pass over all relocations.
enum symjet_result sj_go_memory_read(const struct sj_go_memory *memory, uint64_t addr,
				     uint64_t size, sj_bytes *bytes);
