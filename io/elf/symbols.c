#include "io/elf/symbols.h"

#include "io/elf/symtab.h"
#include "io/elf/versions.h"
#include "io/stored/spans.h"

// Sets of STT_ types.
#define TYPE(type) (1U << (type))
#define FUNCTIONS (TYPE(STT_FUNC) | TYPE(STT_GNU_IFUNC))

// Entries are sifted a block at a time, without a branch on their types, which follow no pattern.
#define BLOCK ((size_t)128)

// A symbol's home is its section. This is what place() needs to know of it.
struct home {
	uint64_t start, size;
	uint16_t types; // of the symbols that are kept
	bool wanted, is_code, is_descriptors;
};

struct source {
	struct sj_elf *elf;
	struct home *homes; // by section; the first is for symbols that have none
	struct home text;
	bool is_kernel, is_module;
	uint8_t flags[2][256]; // by whether the section is code, and by st_info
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

// The types of symbol that a table has.
struct types {
	unsigned all, kept_local;
};

static uint16_t types_kept(const struct home *home, bool relocatable)
{
	if (home->wanted)
		return FUNCTIONS | TYPE(STT_OBJECT) | (home->is_code ? TYPE(STT_NOTYPE) : 0);
	// A relocatable file's descriptors are let through only so that place() notes them as lost.
	return home->is_descriptors && relocatable ? FUNCTIONS : 0;
}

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
		source->homes[i].types = types_kept(&source->homes[i], relocatable);
		if (!strcmp(section.name, ".text"))
			source->text = source->homes[i];
	}
	return SYMJET_OK;
}

static uint8_t flags_of(const struct source *source, bool is_code, unsigned info)
{
	unsigned type = GELF_ST_TYPE(info), binding = GELF_ST_BIND(info);
	bool yields = is_code && (source->is_module || (source->is_kernel && type == STT_NOTYPE));
	return (type != STT_NOTYPE ? SJ_SYMBOL_TYPED : 0) |
	       (binding != STB_WEAK ? SJ_SYMBOL_STRONG : 0) |
	       (binding != STB_LOCAL ? SJ_SYMBOL_GLOBAL : 0) | (is_code ? SJ_SYMBOL_CODE : 0) |
	       (type == STT_GNU_IFUNC ? SJ_SYMBOL_IFUNC : 0) | (yields ? SJ_SYMBOL_YIELDS : 0);
}

static void tabulate_flags(struct source *source)
{
	for (unsigned info = 0; info < SJ_COUNT(source->flags[0]); info++) {
		source->flags[false][info] = flags_of(source, false, info);
		source->flags[true][info] = flags_of(source, true, info);
	}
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

// Gives a symbol its start, size and flags. The entry's type must be in `home->types`. False if the
// entry names nothing.
static bool place(struct source *source, const GElf_Sym *raw, const struct home *home,
		  struct sj_symbol *symbol)
{
	unsigned type = GELF_ST_TYPE(raw->st_info);
	bool function = FUNCTIONS & TYPE(type), described = home->is_descriptors && function;
	// A relocatable file's descriptors are filled in only as it is loaded.
	if (described && source->elf->header.type == ET_REL) {
		source->census.lost_descriptors = true;
		return false;
	}
	*symbol = (struct sj_symbol){
		.start = function ? sj_function_start(source->elf, raw->st_value) : raw->st_value,
		.size = raw->st_size,
		.flags = source->flags[home->is_code][raw->st_info] |
			 (raw->st_size ? SJ_SYMBOL_SIZED : 0),
	};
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

struct table {
	struct sj_symtab symtab;
	struct sj_cursor wide_indexes;
	bool has_versions;
};

struct entry {
	const GElf_Sym *raw;
	const struct home *home;
};

// Puts the entries of a block that may name something in `kept`, and returns how many there are.
static size_t sift(const struct source *source, const struct table *table, const GElf_Sym *block,
		   size_t first, size_t count, struct entry *kept, struct types *types)
{
	// Below this, a section's number is all that it takes to find its home.
	size_t plain = source->elf->stand_ins.count
			       ? 0
			       : SJ_MIN(source->elf->section_count, SHN_LORESERVE);
	const struct home *homes = source->homes;
	size_t kept_count = 0;
	unsigned seen = 0;
	for (size_t i = 0; i < count; i++) {
		const GElf_Sym *raw = &block[i];
		const struct home *home = raw->st_shndx < plain ? &homes[raw->st_shndx]
								: home_of(source, raw, first + i,
									  table->wide_indexes);
		unsigned type = TYPE(GELF_ST_TYPE(raw->st_info));
		seen |= type;
		kept[kept_count] = (struct entry){raw, home};
		kept_count += !!(home->types & type);
	}
	types->all |= seen;
	return kept_count;
}

// Appends the entries as symbols. The caller has reserved room in `symbols`.
static enum symjet_result add_entries(struct source *source, struct table *table,
				      const struct entry *entries, size_t count,
				      sj_symbols *symbols, struct types *types)
{
	for (size_t i = 0; i < count; i++)
		sj_symtab_prefetch_name(&table->symtab, entries[i].raw->st_name);
	struct sj_symbol *symbol = &symbols->at[symbols->count];
	for (const struct entry *entry = entries; entry < entries + count; entry++) {
		const GElf_Sym *raw = entry->raw;
		if (!place(source, raw, entry->home, symbol))
			continue;
		SJ_TRY(sj_symtab_name(&table->symtab, raw->st_name, symbol));
		if (is_noise(source->elf, symbol))
			continue;
		if (table->has_versions)
			sj_versions_strip(&source->versions, symbol);
		if (GELF_ST_BIND(raw->st_info) == STB_LOCAL)
			types->kept_local |= TYPE(GELF_ST_TYPE(raw->st_info));
		symbol++;
	}
	symbols->count = (size_t)(symbol - symbols->at);
	return SYMJET_OK;
}

static enum symjet_result read_table(struct source *source, uint32_t table_type,
				     sj_symbols *symbols, struct types *types)
{
	struct sj_section section;
	struct table table;
	const struct sj_symtab *symtab = &table.symtab;
	SJ_TRY(sj_section_of_type(source->elf, table_type, &section));
	SJ_TRY(sj_symtab_open(source->elf, &section, &table.symtab));
	SJ_TRY(sj_symtab_wide_indexes(source->elf, &section, &table.wide_indexes));
	SJ_TRY_ALLOC(sj_large_reserve(symbols, symtab->count));
	// .dynsym keeps versions apart from names.
	table.has_versions = table_type == SHT_SYMTAB &&
			     memchr(symtab->strings.at, '@', sj_cursor_left(&symtab->strings));
	for (size_t first = 1; first < symtab->count; first += BLOCK) {
		GElf_Sym buffer[BLOCK];
		struct entry kept[BLOCK];
		size_t count = SJ_MIN(BLOCK, symtab->count - first);
		const GElf_Sym *block = sj_symtab_entries(symtab, first, count, buffer);
		count = sift(source, &table, block, first, count, kept, types);
		SJ_TRY(add_entries(source, &table, kept, count, symbols, types));
	}
	return SYMJET_OK;
}

// Compilers name each source file in the table, before its local symbols.
static enum sj_locals judge(struct types types)
{
	bool has_files = types.all & TYPE(STT_FILE);
	if (has_files && types.kept_local & TYPE(STT_FUNC))
		return SJ_LOCALS_LISTED;
	return has_files && !types.kept_local ? SJ_LOCALS_ABSENT : SJ_LOCALS_DOUBTFUL;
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
	tabulate_flags(&source);
	if (code && elf->header.machine == EM_PPC64)
		SJ_TRY(read_descriptors(&source, code));
	if (code)
		SJ_TRY(sj_versions_read(code, &source.versions));
	size_t before = symbols->count;
	struct types types = {0};
	SJ_TRY(read_table(&source, SHT_SYMTAB, symbols, &types));
	if (symbols->count > before)
		source.census.locals = SJ_MAX(census->locals, judge(types));
	SJ_TRY(read_table(&source, SHT_DYNSYM, symbols, &types));
	*census = source.census;
	return SYMJET_OK;
}
