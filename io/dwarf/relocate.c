#include "io/dwarf/relocate.h"

#include "io/dwarf/form.h"
#include "io/elf/symtab.h"

// A relocation that stores an address in `size` bytes. A size of 0 marks types that only locate
// thread-local variables, and are skipped.
struct kind {
	uint16_t machine, type;
	uint8_t size;
};

static const struct kind kinds[] = {
	{EM_X86_64, R_X86_64_32, 4},
	{EM_X86_64, R_X86_64_64, 8},
	{EM_X86_64, R_X86_64_32S, 4},
	{EM_X86_64, R_X86_64_DTPOFF32, 0},
	{EM_X86_64, R_X86_64_DTPOFF64, 0},
	{EM_AARCH64, R_AARCH64_ABS32, 4},
	{EM_AARCH64, R_AARCH64_ABS64, 8},
	{EM_386, R_386_32, 4},
	{EM_386, R_386_TLS_LDO_32, 0},
	{EM_ARM, R_ARM_ABS32, 4},
	{EM_ARM, R_ARM_TLS_LDO32, 0},
	{EM_PPC64, R_PPC64_ADDR32, 4},
	{EM_PPC64, R_PPC64_ADDR64, 8},
	{EM_PPC64, R_PPC64_DTPREL64, 0},
	{EM_PPC, R_PPC_ADDR32, 4},
	{EM_S390, R_390_32, 4},
	{EM_S390, R_390_64, 8},
};

static const struct kind *kind_of(uint16_t machine, uint64_t type)
{
	static const struct kind none;
	for (size_t i = 0; i < SJ_COUNT(kinds); i++)
		if (kinds[i].machine == machine && kinds[i].type == type)
			return &kinds[i];
	return type ? NULL : &none;
}

static void store(char *place, uint8_t size, bool swap, uint64_t value)
{
	uint32_t narrow = swap ? __builtin_bswap32((uint32_t)value) : (uint32_t)value;
	uint64_t wide = swap ? __builtin_bswap64(value) : value;
	if (size == sizeof narrow)
		memcpy(place, &narrow, sizeof narrow);
	else
		memcpy(place, &wide, sizeof wide);
}

enum symjet_result sj_dwarf_relocate(struct sj_elf *elf, const struct sj_section *relocations,
				     const uint64_t *starts, struct sj_paged *contents)
{
	struct sj_section table;
	struct sj_symtab symtab;
	struct sj_cursor entries, wide_indexes;
	SJ_TRY(sj_section_at(elf, relocations->header.sh_link, &table));
	SJ_TRY(sj_symtab_open(elf, &table, &symtab));
	SJ_TRY(sj_symtab_wide_indexes(elf, &table, &wide_indexes));
	SJ_TRY(sj_section_bytes(elf, relocations, &entries));
	bool has_addends = relocations->header.sh_type == SHT_RELA;
	unsigned type_bits = sj_elf_is_64(elf) ? 32 : 8;
	while (sj_cursor_left(&entries)) {
		uint64_t offset = sj_take_word(elf, &entries), info = sj_take_word(elf, &entries),
			 addend = has_addends ? sj_take_word(elf, &entries) : 0,
			 number = info >> type_bits, type = info - (number << type_bits);
		const struct kind *kind = kind_of(elf->header.machine, type);
		if (!kind)
			return sj_fail(SYMJET_BAD_DATA, "%s: %s has relocations of unknown type %u",
				       elf->name, relocations->name, (unsigned)type);
		if (!kind->size)
			continue;
		struct sj_cursor place;
		SJ_TRY(sj_paged_bytes(contents, offset, kind->size, &place));
		uint64_t stored = sj_take_sized(&place, kind->size);
		if (entries.overrun || place.overrun || number >= symtab.count)
			return sj_fail(SYMJET_BAD_DATA, "%s: %s is damaged", elf->name,
				       relocations->name);
		GElf_Sym symbol = sj_symtab_at(&symtab, number);
		size_t home = sj_symtab_section(&symbol, number, wide_indexes);
		store(contents->data + offset, kind->size, entries.swap,
		      (home < elf->section_count ? starts[home] : 0) + symbol.st_value +
			      (has_addends ? addend : stored));
	}
	return SYMJET_OK;
}
