#include "io/dwarf/ranges.h"

// A kind, and two numbers of at most 10 bytes.
enum {
	LONGEST_ITEM = 21
};

struct list {
	const struct sj_dwarf_unit *unit;
	const struct sj_code_map *code;
	struct sj_addr_ranges *ranges;
	uint64_t base;
	bool is_base_discarded, has_ended;
};

enum symjet_result sj_addr_ranges_add(struct sj_addr_ranges *ranges, const struct sj_code_map *code,
				      uint64_t start, uint64_t end)
{
	const struct sj_code_section *section = sj_code_section_at(code, start);
	ranges->has_discarded |= !section;
	if (!section || !section->is_placed || end <= start)
		return SYMJET_OK;
	if (ranges->list.count == SJ_MAX_UNIT_ROWS)
		return sj_fail(SYMJET_TOO_LARGE, "more than %zu ranges", SJ_MAX_UNIT_ROWS);
	SJ_TRY_ALLOC(sj_vec_push(
		&ranges->list,
		(struct sj_addr_range){start + section->bias, sj_code_end(code, section, end)}));
	return SYMJET_OK;
}

static uint64_t greatest_address(const struct list *list)
{
	return list->unit->header.format.address_size == 4 ? UINT32_MAX : UINT64_MAX;
}

// Offsets from a base that was discarded could reach live code. A base of 0 may instead mean
// that they are plain addresses.
static void set_base(struct list *list, uint64_t base, bool may_be_none)
{
	uint64_t most = greatest_address(list);
	list->base = base;
	list->is_base_discarded = (base <= 1 || base >= most - 1) && !(may_be_none && !base) &&
				  !sj_code_section_at(list->code, base);
}

static enum symjet_result add_offsets(struct list *list, uint64_t start, uint64_t end)
{
	list->ranges->has_discarded |= list->is_base_discarded;
	return list->is_base_discarded ? SYMJET_OK
				       : sj_addr_ranges_add(list->ranges, list->code,
							    list->base + start, list->base + end);
}

// Of .debug_ranges.
static enum symjet_result take_old_item(struct list *list, struct sj_cursor *cursor)
{
	uint8_t size = list->unit->header.format.address_size;
	uint64_t start = sj_take_sized(cursor, size), end = sj_take_sized(cursor, size);
	list->has_ended = !start && !end;
	if (start == greatest_address(list))
		set_base(list, end, true);
	else if (!list->has_ended)
		return add_offsets(list, start, end);
	return SYMJET_OK;
}

static enum symjet_result take_address(const struct list *list, struct sj_cursor *cursor,
				       bool is_index, uint64_t *addr)
{
	return sj_unit_address(list->unit,
			       sj_take_value(cursor, list->unit->header.format,
					     is_index ? DW_FORM_addrx : DW_FORM_addr),
			       addr);
}

// Of .debug_rnglists.
static enum symjet_result take_item(struct list *list, struct sj_cursor *cursor)
{
	uint8_t kind = sj_take_u8(cursor);
	bool is_index = kind <= DW_RLE_startx_length;
	uint64_t start, end;
	switch (kind) {
	case DW_RLE_end_of_list:
		list->has_ended = true;
		return SYMJET_OK;
	case DW_RLE_offset_pair:
		start = sj_take_uleb(cursor);
		return add_offsets(list, start, sj_take_uleb(cursor));
	case DW_RLE_base_address:
	case DW_RLE_base_addressx:
		SJ_TRY(take_address(list, cursor, is_index, &start));
		set_base(list, start, false);
		return SYMJET_OK;
	case DW_RLE_start_end:
	case DW_RLE_startx_endx:
		SJ_TRY(take_address(list, cursor, is_index, &start));
		SJ_TRY(take_address(list, cursor, is_index, &end));
		return sj_addr_ranges_add(list->ranges, list->code, start, end);
	case DW_RLE_start_length:
	case DW_RLE_startx_length:
		SJ_TRY(take_address(list, cursor, is_index, &start));
		return sj_addr_ranges_add(list->ranges, list->code, start,
					  start + sj_take_uleb(cursor));
	default:
		return sj_fail(SYMJET_BAD_DATA, "a list of ranges has an item of kind %u", kind);
	}
}

static enum symjet_result find_list(const struct sj_dwarf_unit *unit,
				    const struct sj_entry_values *entry,
				    const struct sj_paged **section, uint64_t *offset)
{
	const struct sj_dwarf_unit *skeleton = unit->skeleton;
	struct sj_dwarf_format format = unit->header.format;
	*offset = sj_entry_number(entry, SJ_AT_RANGES);
	if (format.version < 5) {
		*section = &(skeleton ? skeleton : unit)->file->sections[SJ_DEBUG_RANGES];
		*offset += skeleton ? sj_entry_number(&skeleton->root, SJ_AT_GNU_RANGES_BASE) : 0;
		return SYMJET_OK;
	}
	*section = &unit->file->sections[SJ_DEBUG_RNGLISTS];
	uint64_t base = unit->shares.rnglists;
	if (entry->of[SJ_AT_RANGES].form == DW_FORM_rnglistx) {
		uint64_t header_size = format.offset_size == 4 ? 12 : 20;
		base += skeleton ? header_size : sj_entry_number(&unit->root, SJ_AT_RNGLISTS_BASE);
		SJ_TRY(sj_dwarf_item(*section, base, *offset, format.offset_size, offset));
	}
	*offset += base;
	return SYMJET_OK;
}

static enum symjet_result read_list(struct list *list, const struct sj_entry_values *entry,
				    struct sj_effort *effort)
{
	const struct sj_dwarf_unit *unit = list->unit,
				   *owner = unit->skeleton ? unit->skeleton : unit;
	uint64_t base = 0, offset;
	if (sj_entry_has(&owner->root, SJ_AT_LOW_PC))
		SJ_TRY(sj_unit_address(owner, owner->root.of[SJ_AT_LOW_PC], &base));
	set_base(list, base, true);
	const struct sj_paged *section;
	SJ_TRY(find_list(unit, entry, &section, &offset));
	while (!list->has_ended) {
		struct sj_cursor cursor;
		SJ_TRY(sj_paged_bytes(section, offset, LONGEST_ITEM, &cursor));
		const char *from = cursor.at;
		SJ_TRY(unit->header.format.version < 5 ? take_old_item(list, &cursor)
						       : take_item(list, &cursor));
		if (cursor.overrun)
			return sj_fail(SYMJET_BAD_DATA, "a list of ranges runs past its section");
		offset += (uint64_t)(cursor.at - from);
		SJ_TRY(sj_effort_spend(effort, sizeof(struct sj_addr_range)));
	}
	return SYMJET_OK;
}

enum symjet_result sj_entry_ranges(const struct sj_dwarf_unit *unit,
				   const struct sj_entry_values *entry,
				   const struct sj_code_map *code, struct sj_effort *effort,
				   struct sj_addr_ranges *ranges)
{
	ranges->list.count = 0;
	ranges->has_discarded = false;
	if (sj_entry_has(entry, SJ_AT_RANGES))
		return read_list(&(struct list){.unit = unit, .code = code, .ranges = ranges},
				 entry, effort);
	if (!sj_abbrev_has_ranges(&entry->abbrev))
		return SYMJET_OK;
	uint64_t start, end;
	SJ_TRY(sj_unit_address(unit, entry->of[SJ_AT_LOW_PC], &start));
	if (sj_is_address_form(entry->of[SJ_AT_HIGH_PC].form))
		SJ_TRY(sj_unit_address(unit, entry->of[SJ_AT_HIGH_PC], &end));
	else
		end = start + sj_entry_number(entry, SJ_AT_HIGH_PC);
	return sj_addr_ranges_add(ranges, code, start, end);
}
