#include "io/dwarf/code_map.h"

// The gap before each section of a relocatable file, so that none starts at 0 or where another
// ends.
enum {
	GAP = 16
};

void sj_code_map_deinit(struct sj_code_map *code)
{
	free(code->sections.at);
	free(code->starts);
}

static int by_start(const void *a, const void *b)
{
	const struct sj_code_section *first = a, *second = b;
	return first->start != second->start ? SJ_ORDER(first->start, second->start)
					     : SJ_ORDER(first->index, second->index);
}

static int has_index(const void *index, const void *section)
{
	return SJ_ORDER(*(const size_t *)index, ((const struct sj_code_section *)section)->index);
}

// The sections are still in the file's order.
static void place(struct sj_code_map *code, const sj_placements *placements)
{
	SJ_EACH (section, &code->sections)
		section->is_placed = false;
	SJ_EACH (placement, placements) {
		struct sj_code_section *section =
			bsearch(&placement->section, code->sections.at, code->sections.count,
				sizeof *section, has_index);
		if (section && placement->addr + section->size > placement->addr) {
			section->is_placed = true;
			section->bias = placement->addr - section->start;
		}
	}
}

enum symjet_result sj_code_map_init(struct sj_code_map *code, struct sj_elf *elf, const char *only,
				    const sj_placements *placements)
{
	bool is_relocatable = elf->header.type == ET_REL, is_taken = false;
	SJ_TRY_ALLOC(sj_vec_reserve(&code->sections, 1));
	if (is_relocatable)
		SJ_TRY_ALLOC(code->starts = calloc(elf->section_count + 1, sizeof *code->starts));
	for (uint64_t i = 1, next = GAP; i < elf->section_count; i++) {
		struct sj_section section;
		SJ_TRY(sj_section_at(elf, i, &section));
		const GElf_Shdr *header = &section.header;
		code->is_kernel |= !strcmp(section.name, ".init.text") ||
				   !strcmp(section.name, ".gnu.linkonce.this_module");
		uint64_t start = is_relocatable ? next : header->sh_addr, size = header->sh_size;
		if (!(header->sh_flags & SHF_EXECINSTR) || !(header->sh_flags & SHF_ALLOC) ||
		    start + size <= start || start + size > UINT64_MAX - GAP)
			continue;
		struct sj_code_section found = {start, size, 0, i, true};
		if (is_relocatable) {
			code->starts[i] = start;
			next += size + GAP;
			found.bias = -start;
			found.is_placed = !is_taken && !strcmp(section.name, only);
			is_taken |= found.is_placed;
		}
		SJ_TRY_ALLOC(sj_vec_push(&code->sections, found));
	}
	if (placements)
		place(code, placements);
	sj_vec_sort(&code->sections, by_start);
	return SYMJET_OK;
}

const struct sj_code_section *sj_code_section_at(const struct sj_code_map *code, uint64_t addr)
{
	const struct sj_code_section *section =
		SJ_FLOOR(code->sections.at, code->sections.count, start, addr);
	return code->sections.count && addr - section->start < section->size ? section : NULL;
}
