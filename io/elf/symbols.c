#include "io/elf/symbols.h"

#include "io/elf/symtab.h"
#include "io/elf/versions.h"
#include "io/stored/spans.h"

// What placing a symbol needs to know of its section.
struct home {
	uint64_t start, size;
	bool wanted, is_code, is_descriptors;
};

struct source {
	struct sj_elf *elf;
	struct home *homes; // by section; the first is for symbols that have none
	struct home text;
	bool is_kernel, is_module;
	sj_versions versions;
	// .opd, on ppc64 ELFv1.
	struct sj_cursor descriptors;
	uint64_t descriptors_addr;
	struct sj_census census;
};

static void source_deinit(struct source *source)
{
	free(source->homes);
	free(source->versions.at);
}

// Which local symbols a table has.
struct locals {
	bool files, functions, others;
};

static enum symjet_result find_homes(struct source *source, const char *only)
{
	struct sj_elf *elf = source->elf;
	bool relocatable = elf->header.type == ET_REL, taken = false;
	SJ_TRY_ALLOC(source->homes = calloc(elf->section_count + 1, sizeof *source->homes));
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
		if (!strcmp(section.name, ".text"))
			source->text = source->homes[i];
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

// Lets a sizeless symbol reach to its section's end. Outside the section it covers nothing.
static void extend(struct sj_symbol *symbol, const struct home *home)
{
	uint64_t into = symbol->start - home->start;
	symbol->size = into < home->size ? home->size - into : 0;
}

// Follows a function descriptor to its code. False if it cannot be read.
static bool follow_descriptor(struct source *source, struct sj_symbol *symbol)
{
	struct sj_cursor descriptor = source->descriptors;
	sj_take(&descriptor, symbol->start - source->descriptors_addr);
	symbol->start = sj_take_u64(&descriptor);
	symbol->flags |= SJ_SYMBOL_CODE;
	source->census.lost_descriptors |= !symbol->start;
	if (!symbol->size)
		extend(symbol, &source->text);
	return symbol->start;
}

// False if the symbol names nothing.
static bool place(struct source *source, const GElf_Sym *raw, const struct home *home,
		  struct sj_symbol *symbol)
{
	unsigned type = GELF_ST_TYPE(raw->st_info), binding = GELF_ST_BIND(raw->st_info);
	bool function = type == STT_FUNC || type == STT_GNU_IFUNC,
	     described = function && home->is_descriptors;
	// A relocatable file's descriptors are filled in only as it is loaded.
	if (described && source->elf->header.type == ET_REL) {
		source->census.lost_descriptors = true;
		return false;
	}
	if (!home->wanted ||
	    !(function || type == STT_OBJECT || (type == STT_NOTYPE && home->is_code)))
		return false;
	*symbol = (struct sj_symbol){
		.start = function ? sj_function_start(source->elf, raw->st_value) : raw->st_value,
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
	if (described)
		return follow_descriptor(source, symbol);
	if (!symbol->size)
		extend(symbol, home);
	// A label at its section's end, such as _etext, belongs to no code at all. A function
	// outside its section is an IFUNC that mold has moved to its stub, which it names.
	return symbol->size || function;
}

static const struct home *home_of(const struct source *source, const GElf_Sym *raw, size_t number,
				  struct sj_cursor wide_indexes)
{
	const struct sj_elf *elf = source->elf;
	size_t index = sj_symtab_section(raw, number, wide_indexes);
	if (!index || !elf->stand_ins.count)
		return &source->homes[index < elf->section_count ? index : 0];
	// Without section headers the number means nothing, so go by the address.
	for (size_t i = 1; i < elf->section_count; i++) {
		const struct home *home = &source->homes[i];
		if (home->wanted && raw->st_value - home->start < home->size)
			return home;
	}
	return source->homes;
}

static enum symjet_result read_table(struct source *source, uint32_t table_type,
				     sj_symbols *symbols, struct locals *locals)
{
	struct sj_elf *elf = source->elf;
	struct sj_section table;
	struct sj_symtab symtab;
	struct sj_cursor wide_indexes;
	SJ_TRY(sj_section_of_type(elf, table_type, &table));
	SJ_TRY(sj_symtab_open(elf, &table, &symtab));
	SJ_TRY(sj_symtab_wide_indexes(elf, &table, &wide_indexes));
	SJ_TRY_ALLOC(sj_large_reserve(symbols, symtab.count));
	for (size_t i = 1; i < symtab.count; i++) {
		sj_symtab_prefetch_name(&symtab, i + 16);
		GElf_Sym raw = sj_symtab_at(&symtab, i);
		locals->files |= GELF_ST_TYPE(raw.st_info) == STT_FILE;
		struct sj_symbol *symbol = &symbols->at[symbols->count];
		if (!place(source, &raw, home_of(source, &raw, i, wide_indexes), symbol))
			continue;
		SJ_TRY(sj_symtab_name(&symtab, raw.st_name, symbol));
		if (is_noise(elf, symbol))
			continue;
		// .dynsym keeps versions apart from names.
		if (table_type == SHT_SYMTAB)
			sj_versions_strip(&source->versions, symbol);
		if (!(symbol->flags & SJ_SYMBOL_GLOBAL)) {
			bool is_function = GELF_ST_TYPE(raw.st_info) == STT_FUNC;
			*(is_function ? &locals->functions : &locals->others) = true;
		}
		symbols->count++;
	}
	return SYMJET_OK;
}

// Compilers name each source file in the table, before its local symbols.
static enum sj_locals judge(struct locals locals)
{
	if (locals.files && locals.functions)
		return SJ_LOCALS_LISTED;
	return locals.files && !locals.others ? SJ_LOCALS_ABSENT : SJ_LOCALS_DOUBTFUL;
}

static enum symjet_result read_descriptors(struct source *source, struct sj_elf *code)
{
	struct sj_section opd;
	SJ_TRY(sj_section_named(code, ".opd", &opd));
	source->descriptors_addr = opd.header.sh_addr;
	return sj_section_bytes(code, &opd, &source->descriptors);
}

static enum symjet_result read_index(struct sj_elf *elf, sj_symbols *symbols,
				     struct sj_census *census)
{
	struct sj_records records = {.bytes = elf->stored_names};
	enum symjet_result result = sj_stored_symbols_read(elf->stored, elf->fd, &records, symbols);
	elf->stored_names = records.bytes;
	if (result == SYMJET_OK && elf->has_symtab)
		census->locals = SJ_LOCALS_LISTED;
	return result;
}

enum symjet_result sj_symbols_read(struct sj_elf *elf, struct sj_elf *code, const char *section,
				   sj_symbols *symbols, struct sj_census *census)
{
	if (elf->stored)
		return read_index(elf, symbols, census);
	SJ_AUTO(source_deinit)
	struct source source = {
		.elf = elf, .descriptors = sj_elf_cursor(elf, "", 0), .census = *census};
	SJ_TRY(find_homes(&source, section));
	if (code && elf->header.machine == EM_PPC64)
		SJ_TRY(read_descriptors(&source, code));
	if (code)
		SJ_TRY(sj_versions_read(code, &source.versions));
	size_t before = symbols->count;
	struct locals locals = {0};
	SJ_TRY(read_table(&source, SHT_SYMTAB, symbols, &locals));
	if (symbols->count > before)
		source.census.locals = SJ_MAX(census->locals, judge(locals));
	SJ_TRY(read_table(&source, SHT_DYNSYM, symbols, &locals));
	*census = source.census;
	return SYMJET_OK;
}
