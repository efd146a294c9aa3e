// Section access that the elf*.c files share.
#pragma once

#include <gelf.h>

#include "base/limits.h"
#include "io/cursor.h"
#include "io/elf/elf.h"

struct sj_section {
	size_t index; // 0 if there is no such section
	const char *name;
	GElf_Shdr header;
};

// Fails with libelf's latest complaint. errno must have been 0 before the call.
enum symjet_result sj_elf_failure(const struct sj_elf *elf);

// An index past the last gives no section.
enum symjet_result sj_section_at(struct sj_elf *elf, size_t index, struct sj_section *section);
enum symjet_result sj_section_named(struct sj_elf *elf, const char *name,
				    struct sj_section *section);

// The contents, inflated, with tables in this machine's byte order. Empty for a
// section that is absent or has none.
enum symjet_result sj_section_data(struct sj_elf *elf, const struct sj_section *section,
				   Elf_Data **data);

// The same, as plain bytes in the file's order.
enum symjet_result sj_section_bytes(struct sj_elf *elf, const struct sj_section *section,
				    struct sj_cursor *bytes);

// A symbol table and its strings.
struct sj_symtab {
	Elf_Data *symbols, *strings;
	size_t count, entry_size;
	size_t name_budget;
};

enum symjet_result sj_symtab_open(struct sj_elf *elf, const struct sj_section *section,
				  struct sj_symtab *symtab);

// Global symbols are in hash order, so their names are scattered. Entries of either
// class begin with the name's offset.
static inline void sj_symtab_prefetch_name(const struct sj_symtab *symtab, size_t index)
{
	uint32_t offset;
	if (index >= symtab->count)
		return;
	memcpy(&offset, (const char *)symtab->symbols->d_buf + index * symtab->entry_size,
	       sizeof offset);
	if (offset < symtab->strings->d_size)
		__builtin_prefetch((const char *)symtab->strings->d_buf + offset);
}

// Sets the symbol's name, without any @VERSION.
enum symjet_result sj_symtab_name(const struct sj_elf *elf, struct sj_symtab *symtab, size_t offset,
				  struct sj_symbol *symbol);
