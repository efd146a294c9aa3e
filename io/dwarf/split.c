#include "io/dwarf/split.h"

#include <endian.h>

struct search {
	struct sj_split *split;
	struct sj_package *package;
	struct sj_effort *effort;
	uint64_t id;
};

void sj_split_close(struct sj_split *split)
{
	sj_foreign_units_deinit(&split->foreign);
	sj_dwarf_file_close(&split->dwo);
}

// A package's index: a hash table from ids to rows, and for each row an offset in each section.
struct index {
	uint32_t columns, rows, slots;
	struct sj_cursor ids, row_numbers, sections, offsets;
};

static enum symjet_result read_index(const struct sj_dwarf_file *file, struct index *index)
{
	struct sj_cursor bytes;
	SJ_TRY(sj_paged_bytes(&file->sections[SJ_DEBUG_CU_INDEX], 0, UINT64_MAX, &bytes));
	sj_take(&bytes, 4); // the version: 2 and 5 agree on the columns that are used here
	index->columns = sj_take_u32(&bytes);
	index->rows = sj_take_u32(&bytes);
	index->slots = sj_take_u32(&bytes);
	index->ids = sj_take_part(&bytes, 8 * (uint64_t)index->slots);
	index->row_numbers = sj_take_part(&bytes, 4 * (uint64_t)index->slots);
	index->sections = sj_take_part(&bytes, 4 * (uint64_t)index->columns);
	index->offsets = bytes;
	return bytes.overrun || index->columns > 16
		       ? sj_fail(SYMJET_BAD_DATA, "%s: its index is damaged", file->pager.name)
		       : SYMJET_OK;
}

static uint64_t item_at(struct sj_cursor table, uint64_t index, uint8_t size)
{
	sj_take(&table, index * size);
	return sj_take_sized(&table, size);
}

// Rows count from 1, and 0 is none.
static enum symjet_result find_row(const struct search *search, const struct index *index,
				   uint64_t *row)
{
	uint64_t mask = index->slots - (uint64_t)1, slot = search->id & mask,
		 step = (search->id >> 32 & mask) | 1;
	for (uint32_t tries = 0; tries < index->slots; tries++, slot = (slot + step) & mask) {
		SJ_TRY(sj_effort_spend(search->effort, 12));
		*row = item_at(index->row_numbers, slot, 4);
		if (!*row || item_at(index->ids, slot, 8) == search->id)
			return SYMJET_OK;
	}
	*row = 0;
	return SYMJET_OK;
}

static enum symjet_result read_from_package(const struct search *search,
					    const struct sj_dwarf_file *file, bool *found)
{
	struct index index;
	uint64_t row, info = 0;
	SJ_TRY(read_index(file, &index));
	SJ_TRY(find_row(search, &index, &row));
	if (!(*found = row))
		return SYMJET_OK;
	struct sj_dwarf_unit *unit = &search->split->unit;
	*unit = (struct sj_dwarf_unit){.file = file};
	for (uint32_t column = 0; column < index.columns; column++) {
		uint64_t section = item_at(index.sections, column, 4),
			 offset = item_at(index.offsets, (row - 1) * index.columns + column, 4);
		info = section == DW_SECT_INFO ? offset : info;
		if (section == DW_SECT_ABBREV)
			unit->shares.abbrev = offset;
		if (section == DW_SECT_STR_OFFSETS)
			unit->shares.str_offsets = offset;
		if (section == DW_SECT_RNGLISTS)
			unit->shares.rnglists = offset;
	}
	// Offsets in the index have 32 bits, and packers let them wrap.
	for (; info < file->sections[SJ_DEBUG_INFO].size; info += (uint64_t)1 << 32) {
		enum symjet_result result = sj_dwarf_header_at(file, info, &unit->header);
		result = result ? result : sj_unit_read(unit, &search->split->room, search->effort);
		if (sj_is_passing(result) || (!result && sj_unit_dwo_id(unit) == search->id))
			return result;
	}
	return sj_fail(SYMJET_BAD_DATA, "%s: its part is damaged", file->pager.name);
}

static enum symjet_result check_package(void *context, struct sj_elf *elf, bool *fits)
{
	const struct search *search = context;
	SJ_AUTO(sj_dwarf_file_close) struct sj_dwarf_file *file = NULL;
	struct index index;
	uint64_t row;
	SJ_TRY(sj_dwarf_file_open(elf, SJ_DWARF_SPLIT, NULL, &file));
	SJ_TRY(read_index(file, &index));
	SJ_TRY(find_row(search, &index, &row));
	if (!(*fits = row))
		return SYMJET_OK;
	sj_effort_allow(search->effort, sj_dwarf_file_size(file));
	search->package->file = SJ_TAKE(file);
	return SYMJET_OK;
}

// Finds the .dwp, unless that has been done. The first file that has the id of any unit serves all
// units. `*file` is NULL until one is found.
static enum symjet_result seek_package(struct search *search, struct sj_linker linker,
				       const struct sj_dwarf_file **file)
{
	struct sj_package *package = search->package;
	const struct sj_dwarf_link link = {.kind = SJ_LINK_DWP, .path = "", .directory = ""};
	pthread_mutex_lock(&package->lock);
	enum symjet_result result =
		package->file ? SYMJET_OK : sj_follow_link(linker, &link, check_package, search);
	*file = package->file;
	pthread_mutex_unlock(&package->lock);
	return result == SYMJET_NOT_FOUND ? SYMJET_OK : result;
}

static enum symjet_result check_dwo(void *context, struct sj_elf *elf, bool *fits)
{
	const struct search *search = context;
	struct sj_split *split = search->split;
	sj_split_close(split);
	SJ_TRY(sj_dwarf_file_open(elf, SJ_DWARF_SPLIT, NULL, &split->dwo));
	sj_effort_allow(search->effort, sj_dwarf_file_size(split->dwo));
	SJ_EACH (header, &split->dwo->units) {
		if (header->dwo_id && header->dwo_id != search->id)
			continue;
		split->unit = (struct sj_dwarf_unit){.file = split->dwo, .header = *header};
		SJ_TRY(sj_unit_read(&split->unit, &split->room, search->effort));
		if ((*fits = sj_unit_dwo_id(&split->unit) == search->id))
			break;
	}
	return SYMJET_OK;
}

static enum symjet_result read_from_dwo(struct search *search, const struct sj_dwarf_unit *skeleton,
					struct sj_linker linker)
{
	struct sj_text path, directory;
	SJ_TRY(sj_unit_text_of(skeleton, &skeleton->root, SJ_AT_DWO_NAME, &path));
	SJ_TRY(sj_unit_text_of(skeleton, &skeleton->root, SJ_AT_COMP_DIR, &directory));
	struct sj_dwarf_link link = {SJ_LINK_DWO, path.at, directory.at, {.length = 8}};
	uint64_t spelled = htobe64(search->id);
	memcpy(link.id.bytes, &spelled, sizeof spelled);
	return sj_follow_link(linker, &link, check_dwo, search);
}

enum symjet_result sj_split_open(struct sj_split *split, const struct sj_dwarf_unit *skeleton,
				 struct sj_package *package, struct sj_linker linker,
				 struct sj_effort *effort)
{
	struct search search = {split, package, effort, sj_unit_dwo_id(skeleton)};
	bool is_packed = false;
	const struct sj_dwarf_file *packed;
	SJ_TRY(seek_package(&search, linker, &packed));
	if (packed)
		SJ_TRY(read_from_package(&search, packed, &is_packed));
	if (!is_packed)
		SJ_TRY(read_from_dwo(&search, skeleton, linker));
	split->unit.skeleton = skeleton;
	return sj_foreign_units_init(&split->foreign, split->unit.file);
}
