// Entries, and the abbreviations that say what each holds.
#pragma once

#include "base/arithmetic.h"
#include "io/dwarf/form.h"
#include "io/effort.h"
#include "io/elf/paged.h"

// The attributes that matter here.
enum sj_attribute {
	SJ_AT_OTHER,
	SJ_AT_NAME,
	SJ_AT_LINKAGE_NAME,
	SJ_AT_ORIGIN, // abstract_origin
	SJ_AT_SPECIFICATION,
	SJ_AT_DECLARATION,
	SJ_AT_DECL_FILE,
	SJ_AT_DECL_LINE,
	SJ_AT_LOW_PC,
	SJ_AT_HIGH_PC,
	SJ_AT_RANGES,
	SJ_AT_CALL_FILE,
	SJ_AT_CALL_LINE,
	SJ_AT_CALL_COLUMN,
	SJ_AT_SIBLING,
	// Of a unit's root.
	SJ_AT_LANGUAGE,
	SJ_AT_STMT_LIST,
	SJ_AT_COMP_DIR,
	SJ_AT_DWO_NAME,
	SJ_AT_DWO_ID,
	SJ_AT_STR_OFFSETS_BASE,
	SJ_AT_ADDR_BASE,
	SJ_AT_RNGLISTS_BASE,
	SJ_AT_GNU_RANGES_BASE,
	SJ_ATTRIBUTES,
};

struct sj_abbrev_field {
	uint64_t constant; // its value, if it takes no bytes
	uint16_t form;
	uint8_t attribute, size;
};

struct sj_abbrev {
	uint32_t first_field, field_count;
	uint32_t attributes; // a bit for each that it has
	uint16_t tag;
	uint16_t size; // of all its fields, or UINT16_MAX if that varies
	bool has_children;
};

// One table of abbreviations, with the sizes that its fields have in `format`. A zeroed one is
// empty.
struct sj_abbrevs {
	struct sj_dwarf_format format;
	SJ_VEC(struct sj_abbrev) list;
	SJ_VEC(struct sj_abbrev_field) fields;
	size_t in_order;    // so many at the start of the list have the codes 1, 2, 3...
	struct sj_map rest; // from a code to its place in the list, plus one
};

void sj_abbrevs_deinit(struct sj_abbrevs *abbrevs);
size_t sj_abbrevs_bytes(const struct sj_abbrevs *abbrevs);

// Replaces the contents of `abbrevs` with the table at `offset`. Unless `last_code` is 0, reading
// stops after the abbreviation with that code.
enum symjet_result sj_abbrevs_read(struct sj_abbrevs *abbrevs, const struct sj_paged *section,
				   uint64_t offset, struct sj_dwarf_format format,
				   uint64_t last_code, struct sj_effort *effort);

// Consumes an entry's code. NULL at the end of a list of siblings; also for an unknown code,
// which overruns the cursor.
static inline const struct sj_abbrev *sj_take_abbrev(struct sj_cursor *cursor,
						     const struct sj_abbrevs *abbrevs)
{
	uint64_t code = sj_take_uleb(cursor);
	if (sj_is_from_one_to(code, abbrevs->in_order))
		return &abbrevs->list.at[code - 1];
	uint64_t place = code ? sj_map_get(&abbrevs->rest, code) : 0;
	if (code && !place)
		sj_take(cursor, UINT64_MAX);
	return place ? &abbrevs->list.at[place - 1] : NULL;
}

static inline bool sj_abbrev_has(const struct sj_abbrev *abbrev, enum sj_attribute attribute)
{
	return abbrev->attributes >> attribute & 1;
}

struct sj_entry_values {
	struct sj_abbrev abbrev;
	struct sj_dwarf_value of[SJ_ATTRIBUTES]; // undefined for those that it lacks
};

static inline bool sj_entry_has(const struct sj_entry_values *entry, enum sj_attribute attribute)
{
	return sj_abbrev_has(&entry->abbrev, attribute);
}

// 0 if it lacks the attribute.
static inline uint64_t sj_entry_number(const struct sj_entry_values *entry,
				       enum sj_attribute attribute)
{
	return sj_entry_has(entry, attribute) && entry->of[attribute].form != DW_FORM_string
		       ? entry->of[attribute].number
		       : 0;
}

// These two consume the rest of an entry.
static inline void sj_take_entry(struct sj_cursor *cursor, const struct sj_abbrevs *abbrevs,
				 const struct sj_abbrev *abbrev, struct sj_entry_values *entry)
{
	entry->abbrev = *abbrev;
	for (uint32_t i = 0; i < abbrev->field_count; i++) {
		const struct sj_abbrev_field *field = &abbrevs->fields.at[abbrev->first_field + i];
		struct sj_dwarf_value *value = &entry->of[field->attribute];
		if (field->size == SJ_SIZE_VARIES) {
			*value = sj_take_value(cursor, abbrevs->format, field->form);
		} else {
			value->number = sj_take_sized(cursor, field->size) + field->constant;
			value->form = field->form;
		}
	}
}

static inline void sj_skip_entry(struct sj_cursor *cursor, const struct sj_abbrevs *abbrevs,
				 const struct sj_abbrev *abbrev)
{
	if (abbrev->size != UINT16_MAX) {
		sj_take(cursor, abbrev->size);
		return;
	}
	for (uint32_t i = 0; i < abbrev->field_count; i++) {
		const struct sj_abbrev_field *field = &abbrevs->fields.at[abbrev->first_field + i];
		if (field->size == SJ_SIZE_VARIES)
			sj_take_value(cursor, abbrevs->format, field->form);
		else
			sj_take(cursor, field->size);
	}
}
