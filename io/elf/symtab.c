#include "io/elf/symtab.h"

enum symjet_result sj_symtab_count_bare_files(const struct sj_elf *elf,
					      const struct sj_section *table, size_t *files)
{
	*files = 0;
	if (table->header.sh_flags & SHF_COMPRESSED || sj_symtab_is_too_large(elf, table))
		return SYMJET_OK;
	char block[128 * sizeof(Elf64_Sym)];
	struct sj_symtab part = {.elf = elf, .entry_size = sj_symtab_entry_size(elf)};
	// Local symbols come first, and sh_info counts them.
	uint64_t end = SJ_MIN(table->header.sh_size, table->header.sh_info * part.entry_size);
	for (uint64_t at = 0; at < end; at += sizeof block) {
		size_t size = SJ_MIN(sizeof block, end - at);
		SJ_TRY(sj_elf_read(elf, table->header.sh_offset + at, block, &size));
		part.entries = sj_elf_cursor(elf, block, size);
		part.count = size / part.entry_size;
		for (size_t i = 0; i < part.count; i++) {
			unsigned type = GELF_ST_TYPE(sj_symtab_at(&part, i).st_info);
			*files += type == STT_FILE;
			if (type == STT_FUNC || type == STT_OBJECT) {
				*files = 0;
				return SYMJET_OK;
			}
		}
	}
	return SYMJET_OK;
}

enum symjet_result sj_symtab_open(struct sj_elf *elf, const struct sj_section *table,
				  struct sj_symtab *symtab)
{
	if (sj_symtab_is_too_large(elf, table))
		return sj_fail(SYMJET_TOO_LARGE, "%s: more than %zu symbols", elf->name,
			       SJ_MAX_SYMBOLS);
	*symtab = (struct sj_symtab){.elf = elf, .entry_size = sj_symtab_entry_size(elf)};
	struct sj_section strings;
	SJ_TRY(sj_section_at(elf, table->header.sh_link, &strings));
	SJ_TRY(sj_section_bytes(elf, table, &symtab->entries));
	SJ_TRY(sj_section_bytes(elf, &strings, &symtab->strings));
	size_t entry_bytes = sj_cursor_left(&symtab->entries),
	       string_bytes = sj_cursor_left(&symtab->strings);
	symtab->count = entry_bytes / symtab->entry_size;
	if (entry_bytes % symtab->entry_size)
		return sj_fail(SYMJET_BAD_DATA, "%s: %s ends within a symbol", elf->name,
			       table->name);
	if (symtab->count && (!string_bytes || symtab->strings.end[-1]))
		return sj_fail(SYMJET_BAD_DATA, "%s: the strings of %s are damaged", elf->name,
			       table->name);
	// Symbols may share a name. Without a bound, a small file could ask for
	// one long name to be scanned and copied a million times.
	symtab->name_budget = 4 * (string_bytes + entry_bytes) + 16 * SJ_MIB;
	return SYMJET_OK;
}

const GElf_Sym *sj_symtab_entries(const struct sj_symtab *symtab, size_t first, size_t count,
				  GElf_Sym *buffer)
{
	const void *entries = symtab->entries.at;
	if (sj_elf_is_64(symtab->elf) && !symtab->entries.swap &&
	    (uintptr_t)entries % _Alignof(GElf_Sym) == 0)
		return (const GElf_Sym *)entries + first;
	for (size_t i = 0; i < count; i++)
		buffer[i] = sj_symtab_at(symtab, first + i);
	return buffer;
}

enum symjet_result sj_symtab_wide_indexes(struct sj_elf *elf, const struct sj_section *table,
					  struct sj_cursor *indexes)
{
	*indexes = sj_elf_cursor(elf, "", 0);
	for (size_t i = 1; elf->section_count >= SHN_LORESERVE && i < elf->section_count; i++) {
		struct sj_section section;
		SJ_TRY(sj_section_at(elf, i, &section));
		if (section.header.sh_type == SHT_SYMTAB_SHNDX &&
		    section.header.sh_link == table->index && section.header.sh_size)
			return sj_section_bytes(elf, &section, indexes);
	}
	return SYMJET_OK;
}

enum symjet_result sj_symtab_open_full(struct sj_elf *elf, struct sj_symtab *symtab,
				       struct sj_cursor *wide_indexes)
{
	struct sj_section table;
	SJ_TRY(sj_section_of_type(elf, SHT_SYMTAB, &table));
	SJ_TRY(sj_symtab_open(elf, &table, symtab));
	return sj_symtab_wide_indexes(elf, &table, wide_indexes);
}
