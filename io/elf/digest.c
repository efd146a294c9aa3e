// Hashing what a file's symbols are made from. Bytes are hashed as they are stored, so
// nothing is inflated here.
#include "io/elf/build_symbols.h"
#include "io/elf/plt.h"
#include "io/elf/symtab.h"
#include "io/go/symbols.h"
#include "io/stored/head.h"

// A section that is damaged or too large adds no symbols, so only that fact is hashed.
static enum symjet_result mix_contents(struct sj_elf *elf, const struct sj_section *section,
				       uint64_t *hash)
{
	struct sj_cursor bytes;
	enum symjet_result result = sj_section_stored(elf, section, &bytes);
	if (sj_is_passing(result))
		return result;
	*hash = result ? sj_hash_mix(*hash, (uint64_t)result)
		       : sj_hash_bulk(*hash, bytes.at, sj_cursor_left(&bytes));
	return SYMJET_OK;
}

static enum symjet_result mix_table(struct sj_elf *elf, uint32_t type, uint64_t *hash)
{
	struct sj_section table, strings;
	SJ_TRY(sj_section_of_type(elf, type, &table));
	if (sj_symtab_is_too_large(elf, &table))
		return SYMJET_OK;
	SJ_TRY(sj_section_at(elf, table.header.sh_link, &strings));
	SJ_TRY(mix_contents(elf, &table, hash));
	return mix_contents(elf, &strings, hash);
}

// Whether symbols depend on a section, besides the tables and their strings.
static bool matters(const struct sj_elf *elf, const struct sj_section *section, bool has_header)
{
	uint32_t type = section->header.sh_type;
	if (type == SHT_SYMTAB_SHNDX || type == SHT_GNU_verdef || type == SHT_GNU_verneed ||
	    !strcmp(section->name, ".gnu_debugdata"))
		return true;
	return !elf->header.build_id.length &&
	       (sj_plt_reads(elf, section) || !strcmp(section->name, ".opd") ||
		!strcmp(section->name, ".eh_frame_hdr") ||
		(!has_header && !strcmp(section->name, ".eh_frame")) ||
		!strcmp(section->name, ".debug_frame"));
}

// Go's functions are hashed even if the file has a build-id, because some build systems give all Go
// programs the same one.
static enum symjet_result mix_go_functions(struct sj_elf *elf, uint64_t *hash)
{
	SJ_TRY(sj_go_read_symbols(elf));
	SJ_EACH (symbol, &elf->go.symbols)
		*hash = sj_hash_bytes(sj_hash_mix(sj_hash_mix(*hash, symbol->start), symbol->size),
				      symbol->name, symbol->length);
	return SYMJET_OK;
}

enum symjet_result sj_elf_digest(struct sj_elf *elf, uint64_t *digest)
{
	if (elf->stored) {
		*digest = elf->stored->digest;
		return SYMJET_OK;
	}
	const struct sj_elf_header *header = &elf->header;
	const uint16_t kind[] = {header->elf_class, header->byte_order, header->machine,
				 header->type};
	uint64_t hash = sj_hash_bytes(sj_hash_bytes(0, kind, sizeof kind), elf->section_names,
				      elf->section_names_size);
	// The symbol tables go first, so that no other section uses up SJ_MAX_SECTION_BYTES before
	// them.
	SJ_TRY(mix_table(elf, SHT_SYMTAB, &hash));
	SJ_TRY(mix_table(elf, SHT_DYNSYM, &hash));
	struct sj_section eh_frame_hdr;
	SJ_TRY(sj_section_named(elf, ".eh_frame_hdr", &eh_frame_hdr));
	for (size_t i = 1; i < elf->section_count; i++) {
		struct sj_section section;
		SJ_TRY(sj_section_at(elf, i, &section));
		hash = sj_hash_bytes(hash, &section.header, sizeof section.header);
		if (matters(elf, &section, eh_frame_hdr.index))
			SJ_TRY(mix_contents(elf, &section, &hash));
	}
	SJ_TRY(mix_go_functions(elf, &hash));
	*digest = hash;
	return SYMJET_OK;
}
