#include "io/elf/plt.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"
#include "io/elf/plt_stubs.h"
#include "io/elf/symtab.h"

static const char *const plt_names[SJ_PLT_SECTIONS] = {".plt", ".plt.sec", ".plt.got", ".plt.bnd",
						       ".iplt"};

// A machine's relocations that fill a GOT entry with a function's address.
struct machine {
	uint16_t number;
	uint32_t lazy, eager, ifunc;
};

static const struct machine machines[] = {
	{EM_X86_64, R_X86_64_JUMP_SLOT, R_X86_64_GLOB_DAT, R_X86_64_IRELATIVE},
	{EM_386, R_386_JMP_SLOT, R_386_GLOB_DAT, R_386_IRELATIVE},
	{EM_AARCH64, R_AARCH64_JUMP_SLOT, R_AARCH64_GLOB_DAT, R_AARCH64_IRELATIVE},
};

struct relocation {
	uint64_t got_entry, addend;
	uint32_t symbol, type;
	bool has_addend;
};

struct plt {
	struct sj_elf *elf;
	const struct machine *machine;
	sj_symbols *symbols;
	sj_stubs stubs;
	struct sj_map by_got_entry, by_index; // to a stub's number plus one
	struct sj_map ifuncs; // a resolver's address to its symbol's number plus one
	struct sj_map moved;  // the same for a stub's address, if an IFUNC was moved there
	struct sj_symtab dynsym;
	struct sj_section got, got_plt;
};

static void plt_deinit(struct plt *plt)
{
	free(plt->stubs.at);
	sj_map_deinit(&plt->by_got_entry);
	sj_map_deinit(&plt->by_index);
	sj_map_deinit(&plt->ifuncs);
	sj_map_deinit(&plt->moved);
}

// NULL if the file has no stubs that can be decoded.
static const struct machine *machine_of(const struct sj_elf *elf)
{
	for (size_t i = 0; i < SJ_COUNT(machines) && elf->header.type != ET_REL; i++)
		if (machines[i].number == elf->header.machine)
			return &machines[i];
	return NULL;
}

static bool is_too_large(const struct sj_section *stubs)
{
	return stubs->header.sh_size / 8 > SJ_MAX_SYMBOLS;
}

static bool holds_relocations(const struct sj_section *section)
{
	return (section->header.sh_type == SHT_RELA || section->header.sh_type == SHT_REL) &&
	       section->header.sh_flags & SHF_ALLOC;
}

bool sj_plt_reads(const struct sj_elf *elf, const struct sj_section *section)
{
	if (!machine_of(elf))
		return false;
	for (size_t i = 0; i < SJ_PLT_SECTIONS; i++)
		if (!strcmp(section->name, plt_names[i]))
			return !is_too_large(section);
	return holds_relocations(section) || !strcmp(section->name, ".got") ||
	       !strcmp(section->name, ".got.plt");
}

enum symjet_result sj_plt_ranges_read(struct sj_elf *elf, struct sj_plt_ranges *ranges)
{
	ranges->count = 0;
	for (size_t i = 0; i < SJ_PLT_SECTIONS && elf->header.type != ET_REL; i++) {
		struct sj_section section;
		SJ_TRY(sj_section_named(elf, plt_names[i], &section));
		if (!(section.header.sh_flags & SHF_EXECINSTR))
			continue;
		ranges->at[ranges->count].start = section.header.sh_addr;
		ranges->at[ranges->count++].size = section.header.sh_size;
	}
	return SYMJET_OK;
}

enum symjet_result sj_plt_disarm_labels(struct sj_elf *elf, sj_symbols *symbols)
{
	struct sj_plt_ranges ranges;
	SJ_TRY(sj_plt_ranges_read(elf, &ranges));
	SJ_EACH (symbol, symbols)
		if (sj_plt_ranges_hold(&ranges, symbol->start)) {
			symbol->size = 0;
			symbol->flags &= ~SJ_SYMBOL_SIZED;
		}
	return SYMJET_OK;
}

static enum symjet_result find_stubs(struct plt *plt)
{
	struct sj_elf *elf = plt->elf;
	SJ_TRY(sj_section_named(elf, ".got", &plt->got));
	SJ_TRY(sj_section_named(elf, ".got.plt", &plt->got_plt));
	// With -z now, GNU ld puts .got.plt at the start of .got.
	struct sj_plt_decoder decoder = {
		.machine = elf->header.machine,
		.got = plt->got.header.sh_addr,
		.got_plt = (plt->got_plt.index ? plt->got_plt : plt->got).header.sh_addr,
	};
	for (size_t i = 0; i < SJ_PLT_SECTIONS; i++) {
		struct sj_section section;
		struct sj_cursor code;
		SJ_TRY(sj_section_named(elf, plt_names[i], &section));
		if (is_too_large(&section))
			return sj_fail(SYMJET_TOO_LARGE, "%s: %s is too large", elf->name,
				       plt_names[i]);
		SJ_TRY(sj_section_bytes(elf, &section, &code));
		SJ_TRY_ALLOC(sj_plt_decode(&decoder, code, section.header.sh_addr, &plt->stubs));
	}
	for (size_t i = 0; i < plt->stubs.count; i++)
		SJ_TRY_ALLOC(sj_map_set(plt->stubs.at[i].lazy ? &plt->by_index : &plt->by_got_entry,
					plt->stubs.at[i].target, i + 1));
	return SYMJET_OK;
}

static bool is_label_of_mold(const struct sj_symbol *symbol)
{
	struct sj_text name = {symbol->name, symbol->name + symbol->length};
	return sj_text_drop(&name, "$plt") || sj_text_drop(&name, "$pltgot");
}

// Where an IFUNC's address is taken, lld and mold make it a function at its own stub.
static enum symjet_result index_ifuncs(struct plt *plt)
{
	const struct sj_symbol *symbols = plt->symbols->at;
	for (size_t i = 0; i < plt->symbols->count; i++) {
		const struct sj_symbol *symbol = &symbols[i];
		bool may_be_moved = !symbol->size && symbol->flags & SJ_SYMBOL_TYPED &&
				    !is_label_of_mold(symbol);
		bool is_ifunc = symbol->flags & SJ_SYMBOL_IFUNC;
		if (!is_ifunc && !may_be_moved)
			continue;
		struct sj_map *map = is_ifunc ? &plt->ifuncs : &plt->moved;
		uint64_t rival = sj_map_get(map, symbol->start);
		if (!rival || sj_symbol_compare_aliases(symbol, &symbols[rival - 1]) < 0)
			SJ_TRY_ALLOC(sj_map_set(map, symbol->start, i + 1));
	}
	return SYMJET_OK;
}

// Takes a stub out of `stubs`, if it is there, and makes it a symbol.
static enum symjet_result name_stub(struct plt *plt, struct sj_map *stubs, uint64_t key,
				    struct sj_symbol target)
{
	uint64_t number = sj_map_get(stubs, key);
	if (!number || !target.length)
		return SYMJET_OK;
	sj_map_set(stubs, key, 0);
	if (plt->elf->names.bytes > SJ_MAX_INFLATED)
		return sj_fail(SYMJET_TOO_LARGE, "%s: the names of its PLT stubs exceed %zu MiB",
			       plt->elf->name, SJ_MAX_INFLATED / SJ_MIB);
	char *name = sj_arena_alloc(&plt->elf->names, target.length + sizeof "@plt");
	SJ_TRY_ALLOC(name);
	memcpy(mempcpy(name, target.name, target.length), "@plt", sizeof "@plt");
	const struct sj_stub *stub = &plt->stubs.at[number - 1];
	uint16_t flags = SJ_SYMBOL_SIZED | SJ_SYMBOL_TYPED | SJ_SYMBOL_STRONG | SJ_SYMBOL_GLOBAL |
			 SJ_SYMBOL_CODE;
	SJ_TRY_ALLOC(sj_large_push(plt->symbols, (struct sj_symbol){stub->start, stub->size, name,
								    target.length + 4, flags, 0}));
	return SYMJET_OK;
}

// Without an addend, the GOT entry itself holds the resolver's address. 0 if unknown.
static enum symjet_result find_resolver(struct plt *plt, const struct relocation *relocation,
					uint64_t *resolver)
{
	*resolver = relocation->addend;
	if (relocation->has_addend)
		return SYMJET_OK;
	const GElf_Shdr *header = &plt->got.header;
	const struct sj_section *got = relocation->got_entry - header->sh_addr < header->sh_size
					       ? &plt->got
					       : &plt->got_plt;
	struct sj_cursor entries;
	SJ_TRY(sj_section_bytes(plt->elf, got, &entries));
	sj_take(&entries, relocation->got_entry - got->header.sh_addr);
	*resolver = sj_take_word(plt->elf, &entries);
	return SYMJET_OK;
}

// Where the IFUNC has been stripped, it is named in `unnamed` as objdump names it.
static struct sj_symbol ifunc_of(const struct plt *plt, uint64_t got_entry, uint64_t resolver,
				 char unnamed[static 32])
{
	uint64_t stub = sj_map_get(&plt->by_got_entry, got_entry),
		 number = stub ? sj_map_get(&plt->moved, plt->stubs.at[stub - 1].start) : 0;
	number = number ? number : sj_map_get(&plt->ifuncs, resolver);
	if (number)
		return plt->symbols->at[number - 1];
	int length = resolver ? sprintf(unnamed, "*ABS*+0x%" PRIx64, resolver) : 0;
	return (struct sj_symbol){.name = unnamed, .length = (uint32_t)length};
}

// `lazy_key` is what a lazy stub would push for this relocation, or else UINT64_MAX.
static enum symjet_result apply(struct plt *plt, const struct relocation *relocation,
				uint64_t lazy_key)
{
	const struct machine *machine = plt->machine;
	uint32_t type = relocation->type;
	if ((type != machine->lazy && type != machine->eager && type != machine->ifunc) ||
	    (!sj_map_get(&plt->by_got_entry, relocation->got_entry) &&
	     !sj_map_get(&plt->by_index, lazy_key)))
		return SYMJET_OK;
	struct sj_symbol target = {0};
	char unnamed[32];
	if (type == machine->ifunc) {
		uint64_t resolver;
		SJ_TRY(find_resolver(plt, relocation, &resolver));
		target = ifunc_of(plt, relocation->got_entry, resolver, unnamed);
	} else if (relocation->symbol < plt->dynsym.count) {
		SJ_TRY(sj_symtab_name(&plt->dynsym,
				      sj_symtab_at(&plt->dynsym, relocation->symbol).st_name,
				      &target));
	}
	SJ_TRY(name_stub(plt, &plt->by_got_entry, relocation->got_entry, target));
	return name_stub(plt, &plt->by_index, lazy_key, target);
}

static struct relocation take_relocation(const struct sj_elf *elf, struct sj_cursor *table,
					 bool has_addend)
{
	struct relocation relocation = {.got_entry = sj_take_word(elf, table),
					.has_addend = has_addend};
	uint64_t info = sj_take_word(elf, table);
	relocation.symbol = (uint32_t)(sj_elf_is_64(elf) ? ELF64_R_SYM(info) : ELF32_R_SYM(info));
	relocation.type = (uint32_t)(sj_elf_is_64(elf) ? ELF64_R_TYPE(info) : ELF32_R_TYPE(info));
	relocation.addend = has_addend ? sj_take_word(elf, table) : 0;
	return relocation;
}

static bool has_unnamed_stubs(const struct plt *plt)
{
	return plt->by_got_entry.count || plt->by_index.count;
}

static enum symjet_result read_relocations(struct plt *plt, const struct sj_section *section)
{
	struct sj_cursor table;
	SJ_TRY(sj_section_bytes(plt->elf, section, &table));
	bool is_lazy = !strcmp(section->name, ".rela.plt") || !strcmp(section->name, ".rel.plt");
	uint64_t step = plt->machine->number == EM_386 ? sizeof(Elf32_Rel) : 1;
	for (uint64_t key = 0; has_unnamed_stubs(plt); key += step) {
		struct relocation relocation =
			take_relocation(plt->elf, &table, section->header.sh_type == SHT_RELA);
		if (table.overrun)
			break;
		SJ_TRY(apply(plt, &relocation, is_lazy ? key : UINT64_MAX));
	}
	return SYMJET_OK;
}

enum symjet_result sj_plt_name_stubs(struct sj_elf *elf, sj_symbols *symbols)
{
	SJ_AUTO(plt_deinit)
	struct plt plt = {.elf = elf, .machine = machine_of(elf), .symbols = symbols};
	if (plt.machine)
		SJ_TRY(find_stubs(&plt));
	if (!plt.stubs.count)
		return SYMJET_OK;
	SJ_TRY(index_ifuncs(&plt));
	struct sj_section section;
	SJ_TRY(sj_section_of_type(elf, SHT_DYNSYM, &section));
	SJ_TRY(sj_symtab_open(elf, &section, &plt.dynsym));

	// Backwards, since the PLT's own table comes last and may be all that is needed.
	for (size_t i = elf->section_count; --i && has_unnamed_stubs(&plt);) {
		SJ_TRY(sj_section_at(elf, i, &section));
		if (holds_relocations(&section))
			SJ_TRY(read_relocations(&plt, &section));
	}
	return SYMJET_OK;
}
