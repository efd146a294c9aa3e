// Naming PLT stubs: a stub jumps through a GOT slot, and the relocation that
// fills the slot says for what.
#include <inttypes.h>
#include <stdio.h>

#include "base/hash.h"
#include "io/elf/plt_stubs.h"
#include "io/elf/sections.h"

struct plt {
	struct sj_elf *elf;
	sj_symbols *symbols;
	sj_stubs stubs;
	struct sj_map by_slot, by_index; // to a stub's number plus one
	struct sj_map ifuncs;            // a resolver's address to its symbol's number plus one
	struct sj_map sizeless;          // the same for functions without a size
	struct sj_symtab dynsym;
	struct sj_section got;
	struct sj_cursor got_bytes;
};

static void plt_deinit(struct plt *plt)
{
	free(plt->stubs.at);
	sj_map_deinit(&plt->by_slot);
	sj_map_deinit(&plt->by_index);
	sj_map_deinit(&plt->ifuncs);
	sj_map_deinit(&plt->sizeless);
}

static enum symjet_result find_stubs(struct plt *plt)
{
	static const char *const names[] = {".plt", ".plt.sec", ".plt.got", ".plt.bnd", ".iplt"};
	struct sj_elf *elf = plt->elf;
	SJ_TRY(sj_section_named(elf, ".got.plt", &plt->got));
	if (!plt->got.index)
		SJ_TRY(sj_section_named(elf, ".got", &plt->got));
	for (size_t i = 0; i < SJ_COUNT(names); i++) {
		struct sj_section section;
		struct sj_cursor bytes;
		SJ_TRY(sj_section_named(elf, names[i], &section));
		if (section.header.sh_size / 8 > SJ_MAX_SYMBOLS)
			return sj_fail(SYMJET_TOO_LARGE, "%s: %s is too large", elf->name,
				       names[i]);
		SJ_TRY(sj_section_bytes(elf, &section, &bytes));
		struct sj_plt_code code = {elf->header.machine, (const uint8_t *)bytes.at,
					   sj_cursor_left(&bytes), section.header.sh_addr,
					   plt->got.header.sh_addr};
		SJ_TRY_ALLOC(sj_plt_decode(&code, &plt->stubs));
	}
	for (size_t i = 0; i < plt->stubs.count; i++)
		SJ_TRY_ALLOC(sj_map_set(plt->stubs.at[i].lazy ? &plt->by_index : &plt->by_slot,
					plt->stubs.at[i].target, i + 1));
	return SYMJET_OK;
}

// Where an IFUNC's address is taken, lld makes it a sizeless function at its own stub.
static enum symjet_result index_ifuncs(struct plt *plt)
{
	const struct sj_symbol *symbols = plt->symbols->at;
	for (size_t i = 0; i < plt->symbols->count; i++) {
		unsigned kind = symbols[i].flags & (SJ_SYMBOL_TYPED | SJ_SYMBOL_SIZED);
		bool is_ifunc = symbols[i].flags & SJ_SYMBOL_IFUNC;
		if (!is_ifunc && kind != SJ_SYMBOL_TYPED)
			continue;
		struct sj_map *map = is_ifunc ? &plt->ifuncs : &plt->sizeless;
		uint64_t rival = sj_map_get(map, symbols[i].start);
		if (!rival || sj_symbol_compare_aliases(&symbols[i], &symbols[rival - 1]) < 0)
			SJ_TRY_ALLOC(sj_map_set(map, symbols[i].start, i + 1));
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
	// The strongest of flags: some linkers put symbols of their own on stubs.
	uint16_t flags = SJ_SYMBOL_SIZED | SJ_SYMBOL_TYPED | SJ_SYMBOL_STRONG | SJ_SYMBOL_GLOBAL |
			 SJ_SYMBOL_CODE;
	SJ_TRY_ALLOC(sj_vec_push(plt->symbols, (struct sj_symbol){stub->start, stub->size, name,
								  target.length + 4, flags, 0}));
	return SYMJET_OK;
}

static bool is_irelative(uint16_t machine, uint64_t type)
{
	return type == (machine == EM_386      ? R_386_IRELATIVE
			: machine == EM_X86_64 ? R_X86_64_IRELATIVE
					       : R_AARCH64_IRELATIVE);
}

static enum symjet_result apply(struct plt *plt, const GElf_Rela *relocation, bool has_addend,
				bool is_lazy_table, uint64_t lazy_key)
{
	if (!sj_map_get(&plt->by_slot, relocation->r_offset) &&
	    !(is_lazy_table && sj_map_get(&plt->by_index, lazy_key)))
		return SYMJET_OK;
	struct sj_symbol target = {0};
	char unnamed[32];
	GElf_Sym raw;
	if (is_irelative(plt->elf->header.machine, GELF_R_TYPE(relocation->r_info))) {
		uint64_t resolver = (uint64_t)relocation->r_addend;
		if (!has_addend) {
			struct sj_cursor slot = plt->got_bytes;
			sj_take(&slot, relocation->r_offset - plt->got.header.sh_addr);
			resolver = sj_take_u32(&slot);
		}
		uint64_t stub = sj_map_get(&plt->by_slot, relocation->r_offset),
			 ifunc = stub ? sj_map_get(&plt->sizeless, plt->stubs.at[stub - 1].start)
				      : 0;
		ifunc = ifunc ? ifunc : sj_map_get(&plt->ifuncs, resolver);
		// Where the IFUNC has been stripped, its stub is named as objdump names it.
		target = ifunc ? plt->symbols->at[ifunc - 1]
			       : (struct sj_symbol){.name = unnamed,
						    .length = (uint32_t)sprintf(
							    unnamed, "*ABS*+0x%" PRIx64, resolver)};
	} else if (GELF_R_SYM(relocation->r_info) < plt->dynsym.count &&
		   gelf_getsym(plt->dynsym.symbols, (int)GELF_R_SYM(relocation->r_info), &raw)) {
		SJ_TRY(sj_symtab_name(plt->elf, &plt->dynsym, raw.st_name, &target));
	}
	SJ_TRY(name_stub(plt, &plt->by_slot, relocation->r_offset, target));
	return is_lazy_table ? name_stub(plt, &plt->by_index, lazy_key, target) : SYMJET_OK;
}

static enum symjet_result read_relocations(struct plt *plt, const struct sj_section *section,
					   bool is_lazy_table)
{
	Elf_Data *data;
	SJ_TRY(sj_section_data(plt->elf, section, &data));
	bool has_addend = section->header.sh_type == SHT_RELA;
	for (int i = 0; plt->by_slot.count || plt->by_index.count; i++) {
		GElf_Rel plain;
		GElf_Rela relocation;
		if (has_addend ? !gelf_getrela(data, i, &relocation)
			       : !gelf_getrel(data, i, &plain))
			break;
		if (!has_addend)
			relocation = (GElf_Rela){plain.r_offset, plain.r_info, 0};
		uint64_t lazy_key =
			(uint64_t)i * (plt->elf->header.machine == EM_386 ? sizeof(Elf32_Rel) : 1);
		SJ_TRY(apply(plt, &relocation, has_addend, is_lazy_table, lazy_key));
	}
	return SYMJET_OK;
}

enum symjet_result sj_elf_plt(struct sj_elf *elf, sj_symbols *symbols)
{
	if (elf->header.type == ET_REL || !sj_plt_machine_known(elf->header.machine))
		return SYMJET_OK;
	SJ_AUTO(plt_deinit)
	struct plt plt = {.elf = elf, .symbols = symbols, .got_bytes = sj_cursor_of("", 0, false)};
	SJ_TRY(find_stubs(&plt));
	if (!plt.stubs.count)
		return SYMJET_OK;
	SJ_TRY(index_ifuncs(&plt));
	if (elf->header.machine == EM_386)
		SJ_TRY(sj_section_bytes(elf, &plt.got, &plt.got_bytes));
	struct sj_section section;
	SJ_TRY(sj_section_named(elf, ".dynsym", &section));
	SJ_TRY(sj_symtab_open(elf, &section, &plt.dynsym));

	// Backwards, since the PLT's own table comes last and may be all that is needed.
	for (size_t i = elf->section_count; --i && (plt.by_slot.count || plt.by_index.count);) {
		SJ_TRY(sj_section_at(elf, i, &section));
		if ((section.header.sh_type == SHT_RELA || section.header.sh_type == SHT_REL) &&
		    section.header.sh_flags & SHF_ALLOC)
			SJ_TRY(read_relocations(&plt, &section,
						!strcmp(section.name, ".rela.plt") ||
							!strcmp(section.name, ".rel.plt")));
	}
	return SYMJET_OK;
}
