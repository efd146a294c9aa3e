// One symbol table and its strings, entry by entry.
#pragma once

#include "base/symbol.h"
#include "io/elf/sections.h"

struct sj_symtab {
	const struct sj_elf *elf;
	struct sj_cursor entries, strings;
	size_t count, entry_size;
	size_t name_budget;
};

static inline size_t sj_symtab_entry_size(const struct sj_elf *elf)
{
	return sj_elf_is_64(elf) ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
}

// Whether sj_symtab_open() refuses it unread.
static inline bool sj_symtab_is_too_large(const struct sj_elf *elf, const struct sj_section *table)
{
	return table->header.sh_size / sj_symtab_entry_size(elf) > SJ_MAX_SYMBOLS;
}

// Counts the source files that a table names, if it has no local function or object, and
// else gives 0. This reads only as far as the first of those, and keeps nothing.
enum symjet_result sj_symtab_count_bare_files(const struct sj_elf *elf,
					      const struct sj_section *table, size_t *files);

// An absent section is an empty table.
enum symjet_result sj_symtab_open(struct sj_elf *elf, const struct sj_section *table,
				  struct sj_symtab *symtab);

// Zeros past the last.
static inline GElf_Sym sj_symtab_at(const struct sj_symtab *symtab, size_t index)
{
	if (index >= symtab->count)
		return (GElf_Sym){0};
	const char *entry = symtab->entries.at + index * symtab->entry_size;
	GElf_Sym raw;
	if (sj_elf_is_64(symtab->elf) && !symtab->entries.swap) {
		memcpy(&raw, entry, sizeof raw);
		return raw;
	}
	struct sj_cursor fields = sj_cursor_of(entry, symtab->entry_size, symtab->entries.swap);
	raw = (GElf_Sym){.st_name = sj_take_u32(&fields)};
	if (!sj_elf_is_64(symtab->elf)) {
		raw.st_value = sj_take_u32(&fields);
		raw.st_size = sj_take_u32(&fields);
	}
	const char *info = sj_take(&fields, 2); // with st_other
	raw.st_info = info ? (uint8_t)*info : 0;
	raw.st_shndx = sj_take_u16(&fields);
	if (sj_elf_is_64(symtab->elf)) {
		raw.st_value = sj_take_u64(&fields);
		raw.st_size = sj_take_u64(&fields);
	}
	return raw;
}

// The same for `count` entries from `first` on, which must all be there. They are put in `buffer`
// unless the file has them in this form.
const GElf_Sym *sj_symtab_entries(const struct sj_symtab *symtab, size_t first, size_t count,
				  GElf_Sym *buffer);

// Global symbols are in hash order, so their names are scattered.
static inline void sj_symtab_prefetch_name(const struct sj_symtab *symtab, size_t offset)
{
	if (offset < sj_cursor_left(&symtab->strings))
		__builtin_prefetch(symtab->strings.at + offset);
}

// Sets the symbol's name to the whole string at `offset`, which a NUL follows.
static inline enum symjet_result sj_symtab_name(struct sj_symtab *symtab, size_t offset,
						struct sj_symbol *symbol)
{
	if (!symtab->count || offset >= sj_cursor_left(&symtab->strings))
		return sj_fail(SYMJET_BAD_DATA, "%s: a symbol's name lies outside its string table",
			       symtab->elf->name);
	const char *name = symtab->strings.at + offset;
	size_t length = strlen(name);
	if (length > SJ_MAX_NAME)
		return sj_fail(SYMJET_TOO_LARGE, "%s: a name is longer than %zu MiB",
			       symtab->elf->name, SJ_MAX_NAME / SJ_MIB);
	if (length > symtab->name_budget)
		return sj_fail(SYMJET_TOO_LARGE, "%s: its symbols repeat long names too often",
			       symtab->elf->name);
	symtab->name_budget -= length;
	symbol->name = name;
	symbol->length = (uint32_t)length;
	return SYMJET_OK;
}

// On ARM the lowest bit of a function's value tells its instruction set.
static inline uint64_t sj_function_start(const struct sj_elf *elf, uint64_t value)
{
	return elf->header.machine == EM_ARM ? value & ~(uint64_t)1 : value;
}

// Section numbers that do not fit in a symbol are kept in a table beside it.
enum symjet_result sj_symtab_wide_indexes(struct sj_elf *elf, const struct sj_section *table,
					  struct sj_cursor *indexes);

// Opens .symtab together with its table of wide section numbers.
enum symjet_result sj_symtab_open_full(struct sj_elf *elf, struct sj_symtab *symtab,
				       struct sj_cursor *wide_indexes);

// The index of the section that holds symbol `number`, unchecked; 0 if none does.
static inline size_t sj_symtab_section(const GElf_Sym *symbol, size_t number,
				       struct sj_cursor wide_indexes)
{
	if (symbol->st_shndx == SHN_XINDEX && sj_take(&wide_indexes, 4 * number))
		return sj_take_u32(&wide_indexes);
	return symbol->st_shndx < SHN_LORESERVE ? symbol->st_shndx : 0;
}
