#include "io/dwarf/file.h"

#include "io/dwarf/relocate.h"
#include "io/file.h"

enum {
	LONGEST_HEADER = 32,
	SHORTEST_HEADER = 11,
};

void sj_dwarf_file_close(struct sj_dwarf_file **pointer)
{
	struct sj_dwarf_file *file = SJ_TAKE(*pointer);
	if (!file)
		return;
	sj_dwarf_file_close(&file->alt);
	for (size_t i = 0; i < SJ_DEBUG_SECTIONS; i++)
		sj_paged_deinit(&file->sections[i]);
	sj_pager_deinit(&file->pager);
	free(file->units.at);
	free(file);
}

uint64_t sj_dwarf_file_size(const struct sj_dwarf_file *file)
{
	uint64_t size = 0;
	for (size_t i = 0; i < SJ_DEBUG_SECTIONS; i++)
		size += file->sections[i].size;
	return size;
}

// The enum sj_debug_section for a section's name; SJ_DEBUG_SECTIONS if a file in this role does not
// need the section.
static size_t kind_of(const char *name, enum sj_dwarf_role role)
{
	static const char *const names[SJ_DEBUG_SECTIONS] = {
		"info", "abbrev",   "str",  "str_offsets", "rnglists", "cu_index",
		"line", "line_str", "addr", "ranges",      "aranges"};
	struct sj_text text = sj_text_of(name);
	if (!sj_text_take(&text, ".debug_") && !sj_text_take(&text, ".zdebug_"))
		return SJ_DEBUG_SECTIONS;
	bool is_split = sj_text_drop(&text, ".dwo") || !strcmp(text.at, "cu_index");
	size_t count = role == SJ_DWARF_MAIN ? SJ_DEBUG_SECTIONS : SJ_DEBUG_LINE;
	for (size_t i = 0; i < count && is_split == (role == SJ_DWARF_SPLIT); i++)
		if (strlen(names[i]) == sj_text_length(text) && sj_starts_with(text.at, names[i]))
			return i;
	return SJ_DEBUG_SECTIONS;
}

// In an object file and a .dwo, each type unit may have a section of its own, with the same name as
// the main section. Such sections are in section groups, or come before the main one. So the last
// section outside a group is taken.
static enum symjet_result find_sections(struct sj_elf *elf, enum sj_dwarf_role role,
					struct sj_section *found)
{
	for (size_t i = 1; i < elf->section_count; i++) {
		struct sj_section section;
		SJ_TRY(sj_section_at(elf, i, &section));
		size_t kind = kind_of(section.name, role);
		if (kind < SJ_DEBUG_SECTIONS && !(section.header.sh_flags & SHF_GROUP))
			found[kind] = section;
	}
	return SYMJET_OK;
}

static enum symjet_result relocate(struct sj_dwarf_file *file, struct sj_elf *elf,
				   const struct sj_section *found, const uint64_t *starts)
{
	bool is_done[SJ_DEBUG_SECTIONS] = {false};
	for (size_t i = 1; i < elf->section_count; i++) {
		struct sj_section section;
		SJ_TRY(sj_section_at(elf, i, &section));
		if (section.header.sh_type != SHT_RELA && section.header.sh_type != SHT_REL)
			continue;
		for (size_t kind = 0; kind < SJ_DEBUG_SECTIONS; kind++) {
			if (!file->sections[kind].size || is_done[kind] ||
			    section.header.sh_info != found[kind].index)
				continue;
			is_done[kind] = true;
			SJ_TRY(sj_dwarf_relocate(elf, &section, starts, &file->sections[kind]));
		}
	}
	return SYMJET_OK;
}

static bool parse_header(const struct sj_dwarf_file *file, struct sj_cursor cursor, uint64_t offset,
			 struct sj_unit_header *header)
{
	const char *start = cursor.at;
	*header = (struct sj_unit_header){.offset = offset, .type = DW_UT_compile};
	struct sj_dwarf_format *format = &header->format;
	uint64_t length = sj_take_length(&cursor, &format->offset_size);
	header->size = length + (uint64_t)(cursor.at - start);
	uint16_t version = sj_take_u16(&cursor);
	format->version = (uint8_t)version;
	if (version == 5) {
		header->type = sj_take_u8(&cursor);
		format->address_size = sj_take_u8(&cursor);
	}
	header->abbrev_offset = sj_take_sized(&cursor, format->offset_size);
	if (version < 5)
		format->address_size = sj_take_u8(&cursor);
	if (header->type == DW_UT_skeleton || header->type == DW_UT_split_compile)
		header->dwo_id = sj_take_u64(&cursor);
	header->header_size = (uint8_t)(cursor.at - start);
	uint64_t room = file->sections[SJ_DEBUG_INFO].size - offset;
	return !cursor.overrun && version >= 2 && version <= 5 && length < room &&
	       header->size <= room && header->size >= header->header_size &&
	       header->type >= DW_UT_compile && header->type <= DW_UT_split_type &&
	       (format->address_size == 4 || format->address_size == 8) &&
	       header->abbrev_offset < file->sections[SJ_DEBUG_ABBREV].size;
}

enum symjet_result sj_dwarf_header_at(const struct sj_dwarf_file *file, uint64_t offset,
				      struct sj_unit_header *header)
{
	char room[LONGEST_HEADER];
	sj_bytes buffer = {room, 0, sizeof room};
	struct sj_cursor bytes;
	SJ_TRY(sj_paged_copy(&file->sections[SJ_DEBUG_INFO], offset, sizeof room, &buffer, &bytes));
	return parse_header(file, bytes, offset, header) ? SYMJET_OK : SYMJET_BAD_DATA;
}

// Each unit is found by the length of the one before. So that one wrong length does not cost all
// that follow, this looks for a sound header that leads to another, or to the section's end.
static enum symjet_result find_next_header(const struct sj_dwarf_file *file, uint64_t *offset)
{
	const struct sj_paged *info = &file->sections[SJ_DEBUG_INFO];
	for (; *offset < info->size; ++*offset) {
		struct sj_cursor bytes;
		struct sj_unit_header header;
		SJ_TRY(sj_paged_bytes(info, *offset, LONGEST_HEADER, &bytes));
		if (!parse_header(file, bytes, *offset, &header))
			continue;
		uint64_t next = *offset + header.size;
		enum symjet_result result =
			next == info->size ? SYMJET_OK : sj_dwarf_header_at(file, next, &header);
		if (result != SYMJET_BAD_DATA)
			return result;
	}
	return SYMJET_OK;
}

static enum symjet_result list_units(struct sj_dwarf_file *file)
{
	uint64_t size = file->sections[SJ_DEBUG_INFO].size, resume = 1;
	for (uint64_t offset = 0; size - offset >= SHORTEST_HEADER;) {
		struct sj_unit_header header;
		enum symjet_result result = sj_dwarf_header_at(file, offset, &header);
		if (result == SYMJET_BAD_DATA) {
			file->first_damage = file->first_damage ? file->first_damage : offset + 1;
			offset = resume;
			SJ_TRY(find_next_header(file, &offset));
			resume = offset + 1;
			continue;
		}
		SJ_TRY(result);
		if (file->units.count == SJ_MAX_UNITS)
			return sj_fail(SYMJET_TOO_LARGE, "%s: more than %zu units of DWARF",
				       file->pager.name, SJ_MAX_UNITS);
		if (header.type != DW_UT_type && header.type != DW_UT_split_type)
			SJ_TRY_ALLOC(sj_vec_push(&file->units, header));
		resume = offset + 1;
		offset += header.size;
	}
	return SYMJET_OK;
}

enum symjet_result sj_dwarf_file_open(struct sj_elf *elf, enum sj_dwarf_role role,
				      const uint64_t *starts, struct sj_dwarf_file **out)
{
	SJ_AUTO(sj_dwarf_file_close) struct sj_dwarf_file *file = calloc(1, sizeof *file);
	SJ_TRY_ALLOC(file);
	file->role = role;
	SJ_TRY(sj_pager_init(&file->pager, elf));
	struct sj_section found[SJ_DEBUG_SECTIONS] = {0};
	SJ_TRY(find_sections(elf, role, found));
	for (size_t i = 0; i < SJ_DEBUG_SECTIONS; i++)
		SJ_TRY(sj_paged_init(&file->sections[i], &file->pager, elf, &found[i],
				     starts != NULL));
	if (starts)
		SJ_TRY(relocate(file, elf, found, starts));
	if (!file->sections[SJ_DEBUG_CU_INDEX].size)
		SJ_TRY(list_units(file));
	SJ_TRY(sj_file_unchanged(elf->fd, elf->name, elf->stamp));
	*out = SJ_TAKE(file);
	return SYMJET_OK;
}

const struct sj_unit_header *sj_dwarf_unit_at(const struct sj_dwarf_file *file, uint64_t offset)
{
	const struct sj_unit_header *unit =
		SJ_FLOOR(file->units.at, file->units.count, offset, offset);
	return file->units.count && offset - unit->offset < unit->size ? unit : NULL;
}
