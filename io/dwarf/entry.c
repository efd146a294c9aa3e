#include "io/dwarf/entry.h"

enum {
	MOST_FIELDS = 128,
	// A field is three numbers, of at most 10 bytes each.
	LONGEST_ABBREV = 30 * (MOST_FIELDS + 2),
};

void sj_abbrevs_deinit(struct sj_abbrevs *abbrevs)
{
	free(abbrevs->list.at);
	free(abbrevs->fields.at);
	sj_map_deinit(&abbrevs->rest);
}

size_t sj_abbrevs_bytes(const struct sj_abbrevs *abbrevs)
{
	return abbrevs->list.capacity * sizeof *abbrevs->list.at +
	       abbrevs->fields.capacity * sizeof *abbrevs->fields.at +
	       abbrevs->rest.capacity * sizeof *abbrevs->rest.entries;
}

static enum sj_attribute attribute_of(uint64_t name)
{
	static const uint8_t standard[] = {
		[DW_AT_sibling] = SJ_AT_SIBLING,
		[DW_AT_name] = SJ_AT_NAME,
		[DW_AT_stmt_list] = SJ_AT_STMT_LIST,
		[DW_AT_low_pc] = SJ_AT_LOW_PC,
		[DW_AT_high_pc] = SJ_AT_HIGH_PC,
		[DW_AT_language] = SJ_AT_LANGUAGE,
		[DW_AT_comp_dir] = SJ_AT_COMP_DIR,
		[DW_AT_abstract_origin] = SJ_AT_ORIGIN,
		[DW_AT_decl_file] = SJ_AT_DECL_FILE,
		[DW_AT_decl_line] = SJ_AT_DECL_LINE,
		[DW_AT_declaration] = SJ_AT_DECLARATION,
		[DW_AT_specification] = SJ_AT_SPECIFICATION,
		[DW_AT_ranges] = SJ_AT_RANGES,
		[DW_AT_call_column] = SJ_AT_CALL_COLUMN,
		[DW_AT_call_file] = SJ_AT_CALL_FILE,
		[DW_AT_call_line] = SJ_AT_CALL_LINE,
		[DW_AT_linkage_name] = SJ_AT_LINKAGE_NAME,
		[DW_AT_str_offsets_base] = SJ_AT_STR_OFFSETS_BASE,
		[DW_AT_addr_base] = SJ_AT_ADDR_BASE,
		[DW_AT_rnglists_base] = SJ_AT_RNGLISTS_BASE,
		[DW_AT_dwo_name] = SJ_AT_DWO_NAME,
	};
	if (name < SJ_COUNT(standard))
		return standard[name];
	switch (name) {
	case DW_AT_MIPS_linkage_name:
		return SJ_AT_LINKAGE_NAME;
	case DW_AT_GNU_dwo_name:
		return SJ_AT_DWO_NAME;
	case DW_AT_GNU_dwo_id:
		return SJ_AT_DWO_ID;
	case DW_AT_GNU_ranges_base:
		return SJ_AT_GNU_RANGES_BASE;
	case DW_AT_GNU_addr_base:
		return SJ_AT_ADDR_BASE;
	default:
		return SJ_AT_OTHER;
	}
}

// Tags and forms past 16 bits are unknown, and stay so.
static uint16_t narrow(uint64_t number)
{
	return (uint16_t)SJ_MIN(number, UINT16_MAX);
}

// The caller has reserved room for MOST_FIELDS more fields.
static struct sj_abbrev take_abbrev(struct sj_cursor *cursor, struct sj_abbrevs *abbrevs)
{
	struct sj_abbrev abbrev = {.first_field = (uint32_t)abbrevs->fields.count,
				   .tag = narrow(sj_take_uleb(cursor))};
	abbrev.has_children = sj_take_u8(cursor);
	for (;;) {
		uint64_t name = sj_take_uleb(cursor), form = sj_take_uleb(cursor);
		if (!name && !form)
			return abbrev;
		if (abbrev.field_count++ == MOST_FIELDS) {
			sj_take(cursor, UINT64_MAX);
			return abbrev;
		}
		struct sj_abbrev_field field = {
			.constant = form == DW_FORM_implicit_const ? (uint64_t)sj_take_sleb(cursor)
								   : form == DW_FORM_flag_present,
			.form = narrow(form),
			.attribute = (uint8_t)attribute_of(name),
			.size = sj_form_size(abbrevs->format, form),
		};
		abbrevs->fields.at[abbrevs->fields.count++] = field;
		abbrev.attributes |= 1U << field.attribute;
		abbrev.size = field.size == SJ_SIZE_VARIES ? UINT16_MAX
							   : narrow(abbrev.size + field.size);
	}
}

enum symjet_result sj_abbrevs_read(struct sj_abbrevs *abbrevs, const struct sj_paged *section,
				   uint64_t offset, struct sj_dwarf_format format,
				   uint64_t last_code, struct sj_effort *effort)
{
	abbrevs->format = format;
	abbrevs->list.count = abbrevs->fields.count = abbrevs->in_order = 0;
	sj_map_clear(&abbrevs->rest);
	for (uint64_t start = offset;;) {
		struct sj_cursor cursor;
		SJ_TRY(sj_paged_bytes(section, offset, LONGEST_ABBREV, &cursor));
		const char *from = cursor.at;
		uint64_t code = sj_take_uleb(&cursor);
		if (!code)
			return sj_effort_spend(effort, offset - start);
		SJ_TRY_ALLOC(sj_vec_reserve(&abbrevs->fields, MOST_FIELDS) &&
			     sj_vec_push(&abbrevs->list, take_abbrev(&cursor, abbrevs)));
		offset += (uint64_t)(cursor.at - from);
		if (cursor.overrun || offset - start > 16 * SJ_MIB) {
			SJ_TRY(sj_effort_spend(effort, offset - start));
			return sj_fail(SYMJET_BAD_DATA, "its abbreviations are damaged");
		}
		if (code == abbrevs->list.count && code == abbrevs->in_order + 1)
			abbrevs->in_order++;
		else
			SJ_TRY_ALLOC(sj_map_set(&abbrevs->rest, code, abbrevs->list.count));
		if (code == last_code)
			return sj_effort_spend(effort, offset - start);
	}
}
