// Which of a file's symbols can name an address, and where they lie.
#include "io/elf/sections.h"
#include "io/inflate.h"

// What placing a symbol needs to know of its section.
struct home {
	uint64_t start, size;
	bool wanted, is_code, is_descriptors;
};

struct source {
	struct sj_elf *elf;
	struct home *homes;
	bool is_kernel, is_module;
	struct sj_cursor descriptors; // .opd, on ppc64 ELFv1
};

static enum symjet_result find_homes(struct source *source, const char *only)
{
	struct sj_elf *elf = source->elf;
	bool relocatable = elf->header.type == ET_REL, taken = false;
	for (size_t i = 1; i < elf->section_count; i++) {
		struct sj_section section;
		SJ_TRY(sj_section_at(elf, i, &section));
		bool wanted =
			section.header.sh_flags & SHF_ALLOC && !(section.header.sh_flags & SHF_TLS);
		if (relocatable) {
			wanted = wanted && !taken && !strcmp(section.name, only);
			taken |= wanted;
		}
		source->is_module |=
			relocatable && !strcmp(section.name, ".gnu.linkonce.this_module");
		source->is_kernel |= !strcmp(section.name, ".init.text");
		source->homes[i] = (struct home){
			// In a relocatable file, values count from the section whatever it says.
			.start = relocatable ? 0 : section.header.sh_addr,
			.size = section.header.sh_size,
			.wanted = wanted,
			.is_code = section.header.sh_flags & SHF_EXECINSTR,
			.is_descriptors =
				elf->header.machine == EM_PPC64 && !strcmp(section.name, ".opd"),
		};
	}
	return SYMJET_OK;
}

// Assembler labels, and the marks between code and data of ARM, AArch64 and RISC-V.
static bool is_noise(const struct sj_elf *elf, const struct sj_symbol *symbol)
{
	const char *name = symbol->name;
	if (!symbol->length || (name[0] == '.' && name[1] == 'L'))
		return true;
	if (name[0] != '$' || !name[1] || !strchr("adtx", name[1]))
		return false;
	if (elf->header.machine == EM_RISCV)
		return !(symbol->flags & SJ_SYMBOL_TYPED); // an ISA string may follow
	return (elf->header.machine == EM_ARM || elf->header.machine == EM_AARCH64) &&
	       (!name[2] || name[2] == '.');
}

// Follows a function descriptor to its code. False if it cannot be read.
static bool follow_descriptor(const struct source *source, const struct home *opd,
			      struct sj_symbol *symbol)
{
	struct sj_cursor descriptor = source->descriptors;
	sj_take(&descriptor, symbol->start - opd->start);
	symbol->start = sj_take_u64(&descriptor);
	symbol->flags |= SJ_SYMBOL_CODE;
	return !descriptor.overrun && symbol->start;
}

// False if the symbol names nothing.
static bool place(const struct source *source, const GElf_Sym *raw, const struct home *home,
		  struct sj_symbol *symbol)
{
	unsigned type = GELF_ST_TYPE(raw->st_info), binding = GELF_ST_BIND(raw->st_info);
	bool function = type == STT_FUNC || type == STT_GNU_IFUNC;
	if (!home->wanted ||
	    !(function || type == STT_OBJECT || (type == STT_NOTYPE && home->is_code)))
		return false;
	*symbol = (struct sj_symbol){
		.start = raw->st_value &
			 ~(uint64_t)(function && source->elf->header.machine == EM_ARM),
		.size = raw->st_size,
		.flags = (raw->st_size ? SJ_SYMBOL_SIZED : 0) |
			 (type != STT_NOTYPE ? SJ_SYMBOL_TYPED : 0) |
			 (binding != STB_WEAK ? SJ_SYMBOL_STRONG : 0) |
			 (binding != STB_LOCAL ? SJ_SYMBOL_GLOBAL : 0) |
			 (home->is_code ? SJ_SYMBOL_CODE : 0) |
			 (type == STT_GNU_IFUNC ? SJ_SYMBOL_IFUNC : 0),
	};
	if (home->is_code && (source->is_module || (source->is_kernel && type == STT_NOTYPE)))
		symbol->flags |= SJ_SYMBOL_YIELDS;
	if (function && home->is_descriptors)
		return follow_descriptor(source, home, symbol);
	uint64_t into = symbol->start - home->start;
	if (raw->st_size)
		return true;
	// A label at its section's end, such as _etext, belongs to no code at all.
	symbol->size = home->size - into;
	return into < home->size;
}

// Section numbers that do not fit in a symbol are kept in a table beside it.
static enum symjet_result find_wide_indexes(struct sj_elf *elf, const struct sj_section *table,
					    Elf_Data **indexes)
{
	*indexes = NULL;
	for (size_t i = 1; elf->section_count >= SHN_LORESERVE && i < elf->section_count; i++) {
		struct sj_section section;
		SJ_TRY(sj_section_at(elf, i, &section));
		if (section.header.sh_type == SHT_SYMTAB_SHNDX &&
		    section.header.sh_link == table->index && section.header.sh_size)
			return sj_section_data(elf, &section, indexes);
	}
	return SYMJET_OK;
}

static enum symjet_result read_table(const struct source *source, const struct sj_section *table,
				     sj_symbols *symbols)
{
	struct sj_elf *elf = source->elf;
	struct sj_symtab symtab;
	Elf_Data *indexes;
	SJ_TRY(sj_symtab_open(elf, table, &symtab));
	SJ_TRY(find_wide_indexes(elf, table, &indexes));
	SJ_TRY_ALLOC(sj_vec_reserve(symbols, symtab.count));
	for (size_t i = 1; i < symtab.count; i++) {
		sj_symtab_prefetch_name(&symtab, i + 16);
		GElf_Sym raw;
		Elf32_Word wide = 0;
		if (!gelf_getsymshndx(symtab.symbols, indexes, (int)i, &raw, &wide))
			return sj_fail(SYMJET_BAD_DATA, "%s: symbol %zu is damaged", elf->name, i);
		size_t home = raw.st_shndx == SHN_XINDEX     ? wide
			      : raw.st_shndx < SHN_LORESERVE ? raw.st_shndx
							     : 0;
		struct sj_symbol *symbol = &symbols->at[symbols->count];
		if (home >= elf->section_count ||
		    !place(source, &raw, &source->homes[home], symbol))
			continue;
		SJ_TRY(sj_symtab_name(elf, &symtab, raw.st_name, symbol));
		symbols->count += !is_noise(elf, symbol);
	}
	return SYMJET_OK;
}

enum symjet_result sj_elf_symbols(struct sj_elf *elf, struct sj_elf *code, const char *section,
				  sj_symbols *symbols)
{
	SJ_AUTO_FREE struct home *homes = calloc(elf->section_count + 1, sizeof *homes);
	SJ_TRY_ALLOC(homes);
	struct source source = {
		.elf = elf, .homes = homes, .descriptors = sj_cursor_of("", 0, false)};
	SJ_TRY(find_homes(&source, section));
	if (code && elf->header.machine == EM_PPC64) {
		struct sj_section opd;
		SJ_TRY(sj_section_named(code, ".opd", &opd));
		SJ_TRY(sj_section_bytes(code, &opd, &source.descriptors));
	}
	// The format allows one table of each type.
	bool seen[2] = {false, false};
	for (size_t i = 1; i < elf->section_count; i++) {
		struct sj_section table;
		SJ_TRY(sj_section_at(elf, i, &table));
		bool dynamic = table.header.sh_type == SHT_DYNSYM;
		if ((!dynamic && table.header.sh_type != SHT_SYMTAB) || seen[dynamic])
			continue;
		seen[dynamic] = true;
		SJ_TRY(read_table(&source, &table, symbols));
	}
	return SYMJET_OK;
}

enum symjet_result sj_elf_embedded_symbols(struct sj_elf *elf, const char *section,
					   sj_symbols *symbols)
{
	struct sj_section packed;
	struct sj_cursor bytes;
	SJ_TRY(sj_section_named(elf, ".gnu_debugdata", &packed));
	SJ_TRY(sj_section_bytes(elf, &packed, &bytes));
	if (!sj_cursor_left(&bytes))
		return SYMJET_OK;
	SJ_AUTO_FREE sj_bytes image = {0};
	enum symjet_result result = sj_inflate(bytes.at, sj_cursor_left(&bytes), &image);
	if (result != SYMJET_OK)
		return sj_fail(result, "%s: .gnu_debugdata: %s", elf->name, symjet_last_error());
	SJ_TRY(sj_elf_from_image(".gnu_debugdata", &image, &elf->embedded));
	return sj_elf_symbols(elf->embedded, elf, section, symbols);
}
