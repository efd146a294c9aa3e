#include "io/dwarf/scopes.h"

// What the entries at one depth lie in.
struct sj_nest {
	uint32_t scope;                 // 0 outside a function with code
	uint32_t codeless;              // a codeless function's index plus one; else 0
	uint32_t first_part, last_part; // the function's, which are sorted
};

struct reading {
	struct sj_scopes *scopes;
	struct sj_namer *namer;
	const struct sj_code_map *code;
	struct sj_entry_values entry;
	uint32_t offset; // of that entry
};

void sj_scopes_deinit(struct sj_scopes *scopes)
{
	free(scopes->list.at);
	free(scopes->ranges.at);
	free(scopes->parts.at);
	free(scopes->codeless.at);
	free(scopes->nests.at);
	free(scopes->found.list.at);
}

static enum symjet_result find_ranges(struct reading *reading)
{
	struct sj_scopes *scopes = reading->scopes;
	SJ_TRY(sj_entry_ranges(reading->namer->unit, &reading->entry, reading->code,
			       reading->namer->effort, &scopes->found));
	if (scopes->ranges.count + scopes->found.list.count > SJ_MAX_UNIT_ROWS ||
	    scopes->list.count == SJ_MAX_UNIT_ROWS)
		return sj_fail(SYMJET_TOO_LARGE, "more than %zu ranges", SJ_MAX_UNIT_ROWS);
	SJ_TRY_ALLOC(sj_vec_reserve(&scopes->ranges, scopes->found.list.count));
	return SYMJET_OK;
}

static int by_start(const void *a, const void *b)
{
	return SJ_ORDER(((const struct sj_addr_range *)a)->start,
			((const struct sj_addr_range *)b)->start);
}

static enum symjet_result add_function(struct reading *reading, struct sj_nest *nest)
{
	struct sj_scopes *scopes = reading->scopes;
	SJ_TRY(find_ranges(reading));
	if (!scopes->found.list.count) {
		SJ_TRY_ALLOC(sj_vec_push(
			&scopes->codeless,
			(struct sj_codeless){reading->offset, false, scopes->found.has_discarded}));
		*nest = (struct sj_nest){.codeless = (uint32_t)scopes->codeless.count};
		return SYMJET_OK;
	}
	struct sj_part part = {.scope = (uint32_t)scopes->list.count + 1};
	SJ_TRY(sj_name_function(reading->namer, reading->offset, &part.name));
	SJ_TRY_ALLOC(sj_vec_push(&scopes->list, (struct sj_scope){.name = part.name.text}));
	*nest = (struct sj_nest){.scope = part.scope, .first_part = (uint32_t)scopes->parts.count};
	sj_vec_sort(&scopes->found.list, by_start);
	const struct sj_addr_range *range = scopes->found.list.at,
				   *end = range + scopes->found.list.count;
	while (range < end) {
		for (part.start = part.end = range->start; range < end && range->start <= part.end;
		     range++)
			part.end = SJ_MAX(part.end, range->end);
		nest->last_part = (uint32_t)scopes->parts.count;
		SJ_TRY_ALLOC(sj_vec_push(&scopes->parts, part));
		scopes->ranges.at[scopes->ranges.count++] =
			(struct sj_scope_range){part.start, part.end, part.scope, nest->last_part};
	}
	return SYMJET_OK;
}

// Adds a range of an inlined call, cut to its function's code. Otherwise the call could show up in
// a neighbouring function.
static void add_range(struct sj_scopes *scopes, const struct sj_nest *nest,
		      struct sj_addr_range range)
{
	const struct sj_part *home =
		SJ_FLOOR(&scopes->parts.at[nest->first_part],
			 nest->last_part - nest->first_part + 1, start, range.start);
	uint64_t start = SJ_MAX(range.start, home->start), end = SJ_MIN(range.end, home->end);
	if (start < end)
		scopes->ranges.at[scopes->ranges.count++] = (struct sj_scope_range){
			start, end, nest->scope, (uint32_t)(home - scopes->parts.at)};
}

static uint32_t number_of(const struct sj_entry_values *entry, enum sj_attribute attribute)
{
	return (uint32_t)SJ_MIN(sj_entry_number(entry, attribute), UINT32_MAX);
}

static enum symjet_result add_call(struct reading *reading, struct sj_nest *nest)
{
	struct sj_scopes *scopes = reading->scopes;
	const struct sj_entry_values *entry = &reading->entry;
	struct sj_scope scope = {
		.caller = nest->scope,
		.file = sj_entry_has(entry, SJ_AT_CALL_FILE) ? number_of(entry, SJ_AT_CALL_FILE)
							     : SJ_UNKNOWN_FILE,
		.line = number_of(entry, SJ_AT_CALL_LINE),
		.column = number_of(entry, SJ_AT_CALL_COLUMN),
	};
	SJ_TRY(find_ranges(reading));
	SJ_TRY(sj_name_call(reading->namer, reading->offset, entry, &scope.name));
	SJ_TRY_ALLOC(sj_vec_push(&scopes->list, scope));
	nest->scope = (uint32_t)scopes->list.count;
	SJ_EACH (range, &scopes->found.list)
		add_range(scopes, nest, *range);
	return SYMJET_OK;
}

static bool is_c(const struct sj_dwarf_unit *unit)
{
	uint64_t language = sj_entry_number(&unit->root, SJ_AT_LANGUAGE);
	return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
	       language == DW_LANG_C11 || language == DW_LANG_C17;
}

// Whether no function can be defined below such an entry, so that its children can be skipped. That
// skips most of a C program's entries.
static bool holds_no_code(const struct sj_abbrev *abbrev, bool is_in_c)
{
	switch (abbrev->tag) {
	case DW_TAG_structure_type:
	case DW_TAG_union_type:
	case DW_TAG_enumeration_type:
		return is_in_c;
	case DW_TAG_array_type:
	case DW_TAG_subroutine_type:
	case DW_TAG_call_site:
	case DW_TAG_GNU_call_site:
		return true;
	default:
		return false;
	}
}

// False if the entry does not say where its children end.
static bool skip_children(const struct reading *reading, struct sj_cursor *cursor)
{
	const struct sj_dwarf_value *sibling = &reading->entry.of[SJ_AT_SIBLING];
	uint64_t here = (uint64_t)(cursor->at - reading->namer->unit->bytes.at);
	if (sibling->form < DW_FORM_ref1 || sibling->form > DW_FORM_ref_udata)
		return false;
	// A sibling offset that points backwards overruns the cursor.
	sj_take(cursor, sibling->number - here);
	return true;
}

static bool is_padding(struct sj_cursor rest)
{
	while (sj_cursor_left(&rest))
		if (sj_take_u8(&rest))
			return false;
	return true;
}

static enum symjet_result read_children(struct reading *reading, struct sj_cursor cursor)
{
	struct sj_scopes *scopes = reading->scopes;
	const struct sj_dwarf_unit *unit = reading->namer->unit;
	const struct sj_abbrevs *abbrevs = unit->abbrevs;
	bool is_in_c = is_c(unit);
	struct sj_nest outer = {0};
	for (;;) {
		reading->offset = (uint32_t)(cursor.at - unit->bytes.at);
		const struct sj_abbrev *abbrev = sj_take_abbrev(&cursor, abbrevs);
		if (!abbrev && (cursor.overrun || !scopes->nests.count))
			return cursor.overrun || !is_padding(cursor)
				       ? sj_fail(SYMJET_BAD_DATA, "an entry is damaged")
				       : SYMJET_OK;
		if (!abbrev) {
			outer = scopes->nests.at[--scopes->nests.count];
			continue;
		}
		struct sj_nest inner = outer;
		bool is_call = abbrev->tag == DW_TAG_inlined_subroutine;
		if (is_call && outer.codeless)
			scopes->codeless.at[outer.codeless - 1].has_calls = true;
		if (is_call && outer.scope) {
			sj_take_entry(&cursor, abbrevs, abbrev, &reading->entry);
			SJ_TRY(add_call(reading, &inner));
		} else if (abbrev->tag == DW_TAG_subprogram &&
			   (sj_abbrev_has_ranges(abbrev) ||
			    !sj_abbrev_has(abbrev, SJ_AT_DECLARATION))) {
			sj_take_entry(&cursor, abbrevs, abbrev, &reading->entry);
			SJ_TRY(add_function(reading, &inner));
		} else if (sj_abbrev_has(abbrev, SJ_AT_SIBLING) && holds_no_code(abbrev, is_in_c)) {
			sj_take_entry(&cursor, abbrevs, abbrev, &reading->entry);
			if (skip_children(reading, &cursor))
				continue;
		} else {
			sj_skip_entry(&cursor, abbrevs, abbrev);
		}
		if (abbrev->has_children) {
			SJ_TRY_ALLOC(sj_vec_push(&scopes->nests, outer));
			outer = inner;
		}
	}
}

enum symjet_result sj_scopes_read(struct sj_scopes *scopes, struct sj_namer *namer,
				  const struct sj_code_map *code)
{
	scopes->list.count = scopes->ranges.count = scopes->nests.count = 0;
	scopes->parts.count = scopes->codeless.count = 0;
	const struct sj_dwarf_unit *unit = namer->unit;
	struct reading reading = {.scopes = scopes, .namer = namer, .code = code};
	return unit->root.abbrev.has_children ? read_children(&reading, unit->children) : SYMJET_OK;
}
