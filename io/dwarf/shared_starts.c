#include "io/dwarf/shared_starts.h"

#include "base/sort.h"
#include "io/elf/symtab.h"

typedef SJ_VEC(uint64_t) addresses;

static enum symjet_result list_functions(struct sj_elf *elf, const struct sj_code_map *code,
					 addresses *starts)
{
	struct sj_symtab symtab;
	struct sj_cursor wide_indexes;
	SJ_TRY(sj_symtab_open_full(elf, &symtab, &wide_indexes));
	SJ_TRY_ALLOC(sj_vec_reserve(starts, symtab.count));
	for (size_t i = 1; i < symtab.count; i++) {
		GElf_Sym raw = sj_symtab_at(&symtab, i);
		size_t home = sj_symtab_section(&raw, i, wide_indexes);
		if (GELF_ST_TYPE(raw.st_info) != STT_FUNC || !home || home >= elf->section_count)
			continue;
		uint64_t addr = sj_function_start(elf, raw.st_value) +
				(code->starts ? code->starts[home] : 0);
		const struct sj_code_section *section = sj_code_section_at(code, addr);
		if (section && section->is_placed)
			starts->at[starts->count++] = addr + section->bias;
	}
	return SYMJET_OK;
}

enum symjet_result sj_shared_starts_init(struct sj_shared_starts *shared, struct sj_elf *elf,
					 const struct sj_code_map *code)
{
	SJ_AUTO_FREE addresses starts = {0};
	enum symjet_result result =
		elf->has_symtab ? list_functions(elf, code, &starts) : SYMJET_OK;
	if (result != SYMJET_OK || !starts.count)
		return sj_is_passing(result) ? result : SYMJET_OK;
	SJ_AUTO_FREE uint32_t *order = sj_sorted_order(starts.at, starts.count, sizeof *starts.at);
	SJ_AUTO_FREE addresses found = {0};
	SJ_TRY_ALLOC(order && sj_vec_reserve(&found, 1));
	for (size_t i = 1; i < starts.count; i++)
		if (starts.at[order[i]] == starts.at[order[i - 1]])
			SJ_TRY_ALLOC(sj_vec_push(&found, starts.at[order[i]]));
	*shared = (struct sj_shared_starts){SJ_TAKE(found.at), found.count};
	return SYMJET_OK;
}

static int compare(const void *a, const void *b)
{
	return SJ_ORDER(*(const uint64_t *)a, *(const uint64_t *)b);
}

bool sj_start_is_shared(const struct sj_shared_starts *shared, uint64_t addr)
{
	return !shared->at || bsearch(&addr, shared->at, shared->count, sizeof addr, compare);
}
