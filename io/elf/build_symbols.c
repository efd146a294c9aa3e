#include "io/elf/build_symbols.h"

#include <stdio.h>

#include "base/hash.h"
#include "io/elf/sections.h"

// A part that is damaged costs only the symbols that it would have added.
static enum symjet_result tolerate(struct sj_build_symbols *out, size_t before,
				   enum symjet_result result)
{
	if (result == SYMJET_OK || sj_is_passing(result))
		return result;
	out->symbols.count = before;
	snprintf(out->problem, sizeof out->problem, "%.*s", SJ_PROBLEM_MAX - 1,
		 symjet_last_error());
	return SYMJET_OK;
}

enum symjet_result sj_elf_build_symbols(struct sj_elf *main, struct sj_elf *debug,
					const char *section, struct sj_build_symbols *out)
{
	sj_symbols *symbols = &out->symbols;
	struct sj_elf *first = main ? main : debug;
	SJ_TRY(sj_elf_symbols(first, main, section, symbols));
	out->stripped = !first->has_symtab;
	if (!main)
		return SYMJET_OK;
	size_t before = symbols->count;
	if (debug)
		SJ_TRY(tolerate(out, before, sj_elf_symbols(debug, main, section, symbols)));
	out->stripped &= symbols->count == before;
	before = symbols->count;
	SJ_TRY(tolerate(out, before, sj_elf_embedded_symbols(main, section, symbols)));
	before = symbols->count;
	return tolerate(out, before, sj_elf_plt(main, symbols));
}

static enum symjet_result mix_section(struct sj_elf *elf, const struct sj_section *section,
				      uint64_t *digest)
{
	struct sj_cursor bytes;
	enum symjet_result result = sj_section_bytes(elf, section, &bytes);
	if (sj_is_passing(result))
		return result;
	*digest = result ? sj_hash_mix(*digest, (uint64_t)result)
			 : sj_hash_bytes(*digest, bytes.at, sj_cursor_left(&bytes));
	return SYMJET_OK;
}

static bool is_linkage(const struct sj_section *section)
{
	const GElf_Shdr *header = &section->header;
	if (header->sh_type == SHT_REL || header->sh_type == SHT_RELA)
		return header->sh_flags & SHF_ALLOC;
	return !strncmp(section->name, ".plt", 4) || !strncmp(section->name, ".got", 4) ||
	       !strcmp(section->name, ".iplt") || !strcmp(section->name, ".opd");
}

enum symjet_result sj_elf_digest(struct sj_elf *elf, uint64_t *digest)
{
	uint64_t hash =
		sj_hash_bytes(elf->header.machine, elf->section_names, elf->section_names_size);
	for (size_t i = 1; i < elf->section_count; i++) {
		struct sj_section section, strings;
		SJ_TRY(sj_section_at(elf, i, &section));
		hash = sj_hash_bytes(hash, &section.header, sizeof section.header);
		bool is_table = section.header.sh_type == SHT_SYMTAB ||
				section.header.sh_type == SHT_DYNSYM;
		if (is_table || !strcmp(section.name, ".gnu_debugdata") ||
		    (!elf->header.build_id.length && is_linkage(&section)))
			SJ_TRY(mix_section(elf, &section, &hash));
		SJ_TRY(sj_section_at(elf, is_table ? section.header.sh_link : 0, &strings));
		SJ_TRY(mix_section(elf, &strings, &hash));
	}
	*digest = hash;
	return SYMJET_OK;
}
