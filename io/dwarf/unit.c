#include "io/dwarf/unit.h"

// Nearly every unit's root entry ends within this many bytes.
enum {
	LIKELY_ROOT = 1024
};

void sj_unit_room_deinit(struct sj_unit_room *room)
{
	free(room->bytes.at);
	sj_abbrevs_deinit(&room->abbrevs);
}

enum symjet_result sj_unit_read_root(struct sj_dwarf_unit *unit)
{
	unit->children = unit->bytes;
	sj_take(&unit->children, unit->header.header_size);
	const struct sj_abbrev *abbrev = sj_take_abbrev(&unit->children, unit->abbrevs);
	unit->root.abbrev = (struct sj_abbrev){0};
	if (abbrev)
		sj_take_entry(&unit->children, unit->abbrevs, abbrev, &unit->root);
	if (unit->children.overrun)
		return sj_fail(SYMJET_BAD_DATA, "its first entry is damaged");
	// A split unit's string offsets follow a header, which has a length and two 16-bit numbers.
	struct sj_dwarf_format format = unit->header.format;
	unit->str_offsets_base = unit->file->role == SJ_DWARF_SPLIT
					 ? unit->shares.str_offsets +
						   (format.version < 5 ? 0 : 2 * format.offset_size)
					 : sj_entry_number(&unit->root, SJ_AT_STR_OFFSETS_BASE);
	return SYMJET_OK;
}

// Units often share a table with the one before.
static enum symjet_result read_abbrevs(struct sj_dwarf_unit *unit, struct sj_unit_room *room,
				       uint64_t last_code, struct sj_effort *effort)
{
	const struct sj_dwarf_format *format = &unit->header.format;
	uint64_t offset = unit->shares.abbrev + unit->header.abbrev_offset;
	bool is_main = unit->file->role == SJ_DWARF_MAIN;
	unit->abbrevs = &room->abbrevs;
	if (is_main && room->abbrev_offset == offset + 1 &&
	    !memcmp(&room->abbrevs.format, format, sizeof *format))
		return SYMJET_OK;
	room->abbrev_offset = 0;
	SJ_TRY(sj_abbrevs_read(&room->abbrevs, &unit->file->sections[SJ_DEBUG_ABBREV], offset,
			       *format, last_code, effort));
	room->abbrev_offset = is_main && !last_code ? offset + 1 : 0;
	return SYMJET_OK;
}

enum symjet_result sj_unit_check_size(uint64_t size)
{
	return size > SJ_MAX_UNIT_BYTES ? sj_fail(SYMJET_TOO_LARGE, "it is larger than %zu MiB",
						  SJ_MAX_UNIT_BYTES / SJ_MIB)
					: SYMJET_OK;
}

static enum symjet_result read_bytes(struct sj_dwarf_unit *unit, struct sj_unit_room *room,
				     uint64_t size, struct sj_effort *effort)
{
	SJ_TRY(sj_unit_check_size(size));
	SJ_TRY(sj_effort_spend(effort, size));
	return sj_paged_copy(&unit->file->sections[SJ_DEBUG_INFO], unit->header.offset, size,
			     &room->bytes, &unit->bytes);
}

enum symjet_result sj_unit_read(struct sj_dwarf_unit *unit, struct sj_unit_room *room,
				struct sj_effort *effort)
{
	SJ_TRY(read_bytes(unit, room, unit->header.size, effort));
	SJ_TRY(read_abbrevs(unit, room, 0, effort));
	return sj_unit_read_root(unit);
}

enum symjet_result sj_unit_read_only_root(struct sj_dwarf_unit *unit, struct sj_unit_room *room,
					  struct sj_effort *effort)
{
	SJ_TRY(read_bytes(unit, room, SJ_MIN(unit->header.size, LIKELY_ROOT), effort));
	struct sj_cursor root = unit->bytes;
	sj_take(&root, unit->header.header_size);
	SJ_TRY(read_abbrevs(unit, room, sj_take_uleb(&root), effort));
	return sj_unit_read_root(unit) == SYMJET_OK ? SYMJET_OK : sj_unit_read(unit, room, effort);
}

uint64_t sj_unit_dwo_id(const struct sj_dwarf_unit *unit)
{
	return unit->header.dwo_id ? unit->header.dwo_id
				   : sj_entry_number(&unit->root, SJ_AT_DWO_ID);
}

enum symjet_result sj_dwarf_item(const struct sj_paged *section, uint64_t base, uint64_t index,
				 uint8_t size, uint64_t *item)
{
	if (base > section->size || index >= (section->size - base) / size)
		return sj_fail(SYMJET_BAD_DATA, "an index lies outside its table");
	struct sj_cursor bytes;
	SJ_TRY(sj_paged_bytes(section, base + index * size, size, &bytes));
	*item = sj_take_sized(&bytes, size);
	return SYMJET_OK;
}

enum symjet_result sj_dwarf_need_alt(const struct sj_dwarf_file *file)
{
	if (file->alt)
		return SYMJET_OK;
	return *file->alt_problem
		       ? sj_fail(SYMJET_NOT_FOUND, "%s", file->alt_problem)
		       : sj_fail(SYMJET_BAD_DATA, "it refers to a file that is not named");
}

enum symjet_result sj_unit_string(const struct sj_dwarf_unit *unit, struct sj_dwarf_value value,
				  struct sj_text *text)
{
	const struct sj_paged *sections = unit->file->sections;
	switch (value.form) {
	case DW_FORM_string:
		*text = sj_text_of(value.text);
		return SYMJET_OK;
	case DW_FORM_line_strp:
		return sj_paged_string(&sections[SJ_DEBUG_LINE_STR], value.number, text);
	case DW_FORM_strp_sup:
	case DW_FORM_GNU_strp_alt:
		SJ_TRY(sj_dwarf_need_alt(unit->file));
		return sj_paged_string(&unit->file->alt->sections[SJ_DEBUG_STR], value.number,
				       text);
	case DW_FORM_strx:
	case DW_FORM_strx1:
	case DW_FORM_strx2:
	case DW_FORM_strx3:
	case DW_FORM_strx4:
	case DW_FORM_GNU_str_index:
		SJ_TRY(sj_dwarf_item(&sections[SJ_DEBUG_STR_OFFSETS], unit->str_offsets_base,
				     value.number, unit->header.format.offset_size, &value.number));
		// fall through
	case DW_FORM_strp:
		return sj_paged_string(&sections[SJ_DEBUG_STR], value.number, text);
	default:
		return sj_fail(SYMJET_BAD_DATA, "a name has the form %#x", value.form);
	}
}

enum symjet_result sj_unit_text_of(const struct sj_dwarf_unit *unit,
				   const struct sj_entry_values *entry, enum sj_attribute attribute,
				   struct sj_text *text)
{
	*text = sj_text_of("");
	return sj_entry_has(entry, attribute) ? sj_unit_string(unit, entry->of[attribute], text)
					      : SYMJET_OK;
}

bool sj_is_address_form(uint16_t form)
{
	return form == DW_FORM_addr || form == DW_FORM_addrx || form == DW_FORM_GNU_addr_index ||
	       (form >= DW_FORM_addrx1 && form <= DW_FORM_addrx4);
}

enum symjet_result sj_unit_address(const struct sj_dwarf_unit *unit, struct sj_dwarf_value value,
				   uint64_t *addr)
{
	if (!sj_is_address_form(value.form))
		return sj_fail(SYMJET_BAD_DATA, "an address has the form %#x", value.form);
	*addr = value.number;
	if (value.form == DW_FORM_addr)
		return SYMJET_OK;
	const struct sj_dwarf_unit *owner = unit->skeleton ? unit->skeleton : unit;
	return sj_dwarf_item(&owner->file->sections[SJ_DEBUG_ADDR],
			     sj_entry_number(&owner->root, SJ_AT_ADDR_BASE), value.number,
			     unit->header.format.address_size, addr);
}
