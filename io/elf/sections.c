#include "io/elf/sections.h"

enum symjet_result sj_elf_failure(const struct sj_elf *elf)
{
	if (errno == ENOMEM)
		return sj_no_memory();
	return sj_fail(SYMJET_BAD_DATA, "%s: damaged ELF file: %s", elf->name, elf_errmsg(-1));
}

enum symjet_result sj_section_at(struct sj_elf *elf, size_t index, struct sj_section *section)
{
	*section = (struct sj_section){.name = ""};
	if (!index || index >= elf->section_count)
		return SYMJET_OK;
	errno = 0;
	if (!gelf_getshdr(elf_getscn(elf->handle, index), &section->header))
		return sj_elf_failure(elf);
	section->index = index;
	size_t name = section->header.sh_name;
	if (name < elf->section_names_size)
		section->name = elf->section_names + name;
	return SYMJET_OK;
}

enum symjet_result sj_section_named(struct sj_elf *elf, const char *name,
				    struct sj_section *section)
{
	for (size_t i = 1;; i++) {
		SJ_TRY(sj_section_at(elf, i, section));
		if (!section->index || !strcmp(section->name, name))
			return SYMJET_OK;
	}
}

static enum symjet_result too_large(const struct sj_elf *elf, const struct sj_section *section,
				    size_t limit)
{
	return sj_fail(SYMJET_TOO_LARGE, "%s: at section %zu, what must be read exceeds %zu MiB",
		       elf->name, section->index, limit / SJ_MIB);
}

enum symjet_result sj_section_data(struct sj_elf *elf, const struct sj_section *section,
				   Elf_Data **data)
{
	static Elf_Data empty = {.d_buf = ""};
	*data = &empty;
	if (!section->index || section->header.sh_type == SHT_NOBITS || !section->header.sh_size)
		return SYMJET_OK;
	// Sections may overlap, so the limit is on their sum.
	if (!sj_map_get(&elf->counted, section->index)) {
		if (section->header.sh_size > SJ_MAX_SECTION_BYTES - elf->bytes_read)
			return too_large(elf, section, SJ_MAX_SECTION_BYTES);
		SJ_TRY_ALLOC(sj_map_set(&elf->counted, section->index, 1));
		elf->bytes_read += section->header.sh_size;
	}

	errno = 0;
	Elf_Scn *scn = elf_getscn(elf->handle, section->index);
	GElf_Shdr now;
	if (gelf_getshdr(scn, &now) && now.sh_flags & SHF_COMPRESSED) {
		GElf_Chdr compressed;
		if (!gelf_getchdr(scn, &compressed))
			return sj_elf_failure(elf);
		if (compressed.ch_size > SJ_MAX_INFLATED - elf->bytes_inflated)
			return too_large(elf, section, SJ_MAX_INFLATED);
		elf->bytes_inflated += compressed.ch_size;
		// libelf allocates by this alignment.
		if (compressed.ch_addralign > 4096)
			return sj_fail(SYMJET_BAD_DATA, "%s: damaged compressed section",
				       elf->name);
		if (elf_compress(scn, 0, 0) < 0)
			return sj_elf_failure(elf);
	}
	Elf_Data *found = elf_getdata(scn, NULL);
	// Without memory to convert a table's byte order, libelf returns it with no buffer.
	if (!found || (!found->d_buf && errno == ENOMEM))
		return sj_elf_failure(elf);
	*data = found->d_buf ? found : &empty;
	return SYMJET_OK;
}

enum symjet_result sj_section_bytes(struct sj_elf *elf, const struct sj_section *section,
				    struct sj_cursor *bytes)
{
	Elf_Data *data;
	SJ_TRY(sj_section_data(elf, section, &data));
	bool big = elf->header.byte_order == ELFDATA2MSB;
	*bytes = sj_cursor_of(data->d_buf, data->d_size,
			      data->d_type == ELF_T_BYTE && big != SJ_HOST_IS_BIG);
	return SYMJET_OK;
}

enum symjet_result sj_symtab_open(struct sj_elf *elf, const struct sj_section *section,
				  struct sj_symtab *symtab)
{
	size_t entry = elf->header.elf_class == ELFCLASS64 ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
	if (section->header.sh_size / entry > SJ_MAX_SYMBOLS)
		return sj_fail(SYMJET_TOO_LARGE, "%s: more than %zu symbols", elf->name,
			       SJ_MAX_SYMBOLS);
	struct sj_section strings;
	SJ_TRY(sj_section_at(elf, section->header.sh_link, &strings));
	SJ_TRY(sj_section_data(elf, section, &symtab->symbols));
	SJ_TRY(sj_section_data(elf, &strings, &symtab->strings));
	symtab->entry_size = entry;
	symtab->count = symtab->symbols->d_type == ELF_T_SYM ? symtab->symbols->d_size / entry : 0;
	size_t size = symtab->strings->d_size;
	if (symtab->count && (!size || ((const char *)symtab->strings->d_buf)[size - 1]))
		return sj_fail(SYMJET_BAD_DATA, "%s: the strings of %s are damaged", elf->name,
			       section->name);
	// Symbols may share a name. Without a bound, a small file could ask for
	// one long name to be scanned and copied a million times.
	symtab->name_budget = 4 * (size + symtab->symbols->d_size) + 16 * SJ_MIB;
	return SYMJET_OK;
}

enum symjet_result sj_symtab_name(const struct sj_elf *elf, struct sj_symtab *symtab, size_t offset,
				  struct sj_symbol *symbol)
{
	if (offset >= symtab->strings->d_size)
		return sj_fail(SYMJET_BAD_DATA, "%s: a symbol's name lies outside its string table",
			       elf->name);
	const char *name = (const char *)symtab->strings->d_buf + offset;
	const char *end = strchrnul(name, '@');
	size_t length = (size_t)(end - name);
	if (length > SJ_MAX_NAME)
		return sj_fail(SYMJET_TOO_LARGE, "%s: a name is longer than %zu MiB", elf->name,
			       SJ_MAX_NAME / SJ_MIB);
	if (length > symtab->name_budget)
		return sj_fail(SYMJET_TOO_LARGE, "%s: its symbols repeat long names too often",
			       elf->name);
	symtab->name_budget -= length;
	symbol->name = name;
	symbol->length = (uint32_t)length;
	return SYMJET_OK;
}
