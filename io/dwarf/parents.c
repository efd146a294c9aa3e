#include "io/dwarf/parents.h"

static bool gives_its_name(const struct sj_abbrev *abbrev)
{
	uint16_t tag = abbrev->tag;
	return tag == DW_TAG_namespace || tag == DW_TAG_class_type ||
	       tag == DW_TAG_structure_type || tag == DW_TAG_union_type || tag == DW_TAG_subprogram;
}

enum symjet_result sj_parents_read(const struct sj_dwarf_unit *unit, sj_parents *parents)
{
	SJ_AUTO_VEC(uint32_t) outer = {0};
	struct sj_cursor cursor = unit->children;
	uint32_t parent = 0;
	SJ_TRY_ALLOC(sj_vec_push(parents, (struct sj_parenthood){0, 0}));
	while (sj_cursor_left(&cursor)) {
		uint32_t offset = (uint32_t)(cursor.at - unit->bytes.at);
		const struct sj_abbrev *abbrev = sj_take_abbrev(&cursor, unit->abbrevs);
		if (!abbrev) {
			parent = outer.count ? outer.at[--outer.count] : 0;
			continue;
		}
		sj_skip_entry(&cursor, unit->abbrevs, abbrev);
		// Only the parents of namespaces, types and functions are ever looked up.
		if (gives_its_name(abbrev) && parents->at[parents->count - 1].parent != parent)
			SJ_TRY_ALLOC(sj_vec_push(parents, (struct sj_parenthood){offset, parent}));
		if (abbrev->has_children) {
			SJ_TRY_ALLOC(sj_vec_push(&outer, parent));
			parent = gives_its_name(abbrev) ? offset : parent;
		}
	}
	return cursor.overrun ? sj_fail(SYMJET_BAD_DATA, "an entry is damaged") : SYMJET_OK;
}

uint32_t sj_parent_of(const sj_parents *parents, uint32_t offset)
{
	const struct sj_parenthood *at = SJ_FLOOR(parents->at, parents->count, from, offset);
	return at->parent;
}
