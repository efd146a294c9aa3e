#include "io/go/memory.h"

void sj_go_memory_deinit(struct sj_go_memory *memory)
{
	free(memory->loads.at);
	free(memory->relocations.at);
}

static const GElf_Phdr *load_at(const struct sj_go_memory *memory, uint64_t addr)
{
	SJ_EACH (load, &memory->loads)
		if (addr - load->p_vaddr < load->p_filesz)
			return load;
	return NULL;
}

uint64_t sj_go_memory_extent(const struct sj_go_memory *memory, uint64_t addr, uint32_t flags)
{
	const GElf_Phdr *load = load_at(memory, addr);
	return load && (load->p_flags & flags) == flags ? load->p_filesz - (addr - load->p_vaddr)
							: 0;
}

enum symjet_result sj_go_memory_stored(const struct sj_go_memory *memory, uint64_t addr,
				       uint64_t size, sj_bytes *bytes)
{
	const GElf_Phdr *load = load_at(memory, addr);
	uint64_t extent = sj_go_memory_extent(memory, addr, 0);
	size = SJ_MIN(size, extent);
	if (size > SJ_MAX_GO_TABLE)
		return sj_fail(SYMJET_TOO_LARGE, "one of them exceeds %zu MiB",
			       SJ_MAX_GO_TABLE / SJ_MIB);
	bytes->count = 0;
	SJ_TRY_ALLOC(sj_vec_reserve(bytes, size));
	bytes->count = size;
	return load ? sj_elf_read(memory->elf, load->p_offset + (addr - load->p_vaddr), bytes->at,
				  &bytes->count)
		    : SYMJET_OK;
}

static enum symjet_result read_relocations(struct sj_go_memory *memory, const GElf_Phdr *dynamic)
{
	struct sj_elf *elf = memory->elf;
	SJ_AUTO_FREE sj_bytes bytes = {0};
	SJ_TRY(sj_go_memory_stored(memory, dynamic->p_vaddr, dynamic->p_filesz, &bytes));
	struct sj_cursor entries = sj_elf_cursor(elf, bytes.at, bytes.count);
	uint64_t values[DT_RELSZ + 1] = {0};
	for (uint64_t tag; (tag = sj_take_word(elf, &entries)) != DT_NULL;) {
		uint64_t value = sj_take_word(elf, &entries);
		if (tag < SJ_COUNT(values))
			values[tag] = value;
	}
	// DT_RELR needs no reading: it adds the load address to what the file stores.
	memory->has_addends = values[DT_RELASZ];
	SJ_TRY(sj_go_memory_stored(memory, values[memory->has_addends ? DT_RELA : DT_REL],
				   values[memory->has_addends ? DT_RELASZ : DT_RELSZ],
				   &memory->relocations));
	struct sj_section table;
	SJ_TRY(sj_section_of_type(elf, SHT_DYNSYM, &table));
	return sj_symtab_open(elf, &table, &memory->dynamic_symbols);
}

enum symjet_result sj_go_memory_init(struct sj_go_memory *memory, struct sj_elf *elf)
{
	memory->elf = elf;
	GElf_Phdr dynamic = {0};
	for (size_t i = 0;; i++) {
		GElf_Phdr segment;
		bool found = false;
		SJ_TRY(sj_segment_at(elf, i, &segment, &found));
		if (!found)
			return dynamic.p_filesz ? read_relocations(memory, &dynamic) : SYMJET_OK;
		uint64_t in_file = sj_elf_bytes_from(elf, segment.p_offset);
		segment.p_filesz =
			SJ_MIN(segment.p_filesz, SJ_MIN(in_file, UINT64_MAX - segment.p_vaddr));
		if (segment.p_type == PT_DYNAMIC)
			dynamic = segment;
		SJ_TRY_ALLOC(segment.p_type != PT_LOAD || sj_vec_push(&memory->loads, segment));
	}
}

static void put_word(const struct sj_elf *elf, char *at, size_t size, uint64_t value)
{
	for (size_t i = 0; i < size; i++, value >>= 8)
		at[elf->header.byte_order == ELFDATA2MSB ? size - 1 - i : i] = (char)value;
}

// Only pointers are relocated in what Go's tables are made of. So on any machine, and whatever
// its type, a relocation there gives its symbol's value, if it has one, plus its addend.
static void relocate(const struct sj_go_memory *memory, uint64_t addr, sj_bytes *bytes)
{
	const struct sj_elf *elf = memory->elf;
	size_t word = sj_elf_is_64(elf) ? 8 : 4;
	struct sj_cursor entries =
		sj_elf_cursor(elf, memory->relocations.at, memory->relocations.count);
	while (sj_cursor_left(&entries) && bytes->count >= word) {
		uint64_t into = sj_take_word(elf, &entries) - addr,
			 info = sj_take_word(elf, &entries),
			 addend = memory->has_addends ? sj_take_word(elf, &entries) : 0;
		if (into > bytes->count - word || !info || entries.overrun)
			continue;
		struct sj_cursor stored = sj_elf_cursor(elf, bytes->at + into, word);
		if (!memory->has_addends)
			addend = sj_take_word(elf, &stored);
		GElf_Sym symbol = sj_symtab_at(&memory->dynamic_symbols,
					       word == 8 ? ELF64_R_SYM(info) : ELF32_R_SYM(info));
		put_word(elf, bytes->at + into, word, symbol.st_value + addend);
	}
}

enum symjet_result sj_go_memory_read(const struct sj_go_memory *memory, uint64_t addr,
				     uint64_t size, sj_bytes *bytes)
{
	SJ_TRY(sj_go_memory_stored(memory, addr, size, bytes));
	if (memory->relocations.count)
		relocate(memory, addr, bytes);
	return SYMJET_OK;
}
