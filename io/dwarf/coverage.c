#include "io/dwarf/coverage.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/arithmetic.h"

struct survey {
	const struct sj_dwarf_file *file;
	const struct sj_code_map *code;
	struct sj_effort *effort;
	struct sj_dwarf_unit unit;
	struct sj_unit_room room;
	struct sj_line_program program;
	struct sj_addr_ranges ranges;
	struct sj_map
		listed; // from a unit's offset to that of its part of .debug_aranges, plus one
};

static void survey_deinit(struct survey *survey)
{
	sj_unit_room_deinit(&survey->room);
	sj_line_program_deinit(&survey->program);
	free(survey->ranges.list.at);
	sj_map_deinit(&survey->listed);
}

void sj_coverage_deinit(struct sj_coverage *coverage)
{
	free(coverage->stretches.at);
	free(coverage->with_code.at);
	free(coverage->with_discards.at);
}

enum symjet_result sj_unit_failure(enum symjet_result result, const struct sj_dwarf_file *file,
				   uint32_t unit)
{
	if (result == SYMJET_OK || result == SYMJET_NOT_FOUND || sj_is_passing(result))
		return result;
	return sj_fail(result, "%s: the unit at %#" PRIx64 ": %s", file->pager.name,
		       file->units.at[unit].offset, symjet_last_error());
}

// One unit's part of .debug_aranges.
struct listing {
	uint64_t unit_offset;
	uint8_t address_size;
	struct sj_cursor pairs;
};

// False if it is damaged.
static bool take_listing(struct sj_cursor *section, struct listing *listing)
{
	const char *start = section->at;
	uint8_t offset_size;
	struct sj_cursor part = sj_take_part(section, sj_take_length(section, &offset_size));
	uint16_t version = sj_take_u16(&part);
	listing->unit_offset = sj_take_sized(&part, offset_size);
	uint8_t size = listing->address_size = sj_take_u8(&part);
	if (version != 2 || (size != 4 && size != 8) || sj_take_u8(&part))
		return false;
	sj_take(&part, sj_padding((size_t)(part.at - start), 2 * (size_t)size));
	listing->pairs = part;
	return !part.overrun;
}

static enum symjet_result all_listings(const struct survey *survey, uint64_t from,
				       struct sj_cursor *section)
{
	return sj_paged_bytes(&survey->file->sections[SJ_DEBUG_ARANGES], from, UINT64_MAX, section);
}

// Notes where each unit's listing is. .debug_aranges is only a short cut, so damage in it ends the
// scan without an error.
static enum symjet_result index_listings(struct survey *survey)
{
	struct sj_cursor section;
	struct listing listing;
	SJ_TRY(all_listings(survey, 0, &section));
	for (const char *start = section.at, *at = start; take_listing(&section, &listing);
	     at = section.at) {
		// If a unit is listed twice, its ranges are read from the unit instead.
		bool is_known = sj_map_get(&survey->listed, listing.unit_offset);
		SJ_TRY_ALLOC(sj_map_set(&survey->listed, listing.unit_offset,
					is_known ? UINT64_MAX : (uint64_t)(at - start) + 1));
	}
	return SYMJET_OK;
}

static enum symjet_result read_listing(struct survey *survey, uint64_t offset)
{
	struct sj_cursor section;
	struct listing listing;
	SJ_TRY(all_listings(survey, offset, &section));
	if (!take_listing(&section, &listing))
		return SYMJET_OK;
	// A pair of zeros should end the list, but a discarded empty function leaves the same pair.
	// So the loop reads on to the end of the listing.
	while (sj_cursor_left(&listing.pairs) >= 2U * listing.address_size) {
		uint64_t start = sj_take_sized(&listing.pairs, listing.address_size),
			 size = sj_take_sized(&listing.pairs, listing.address_size);
		if (size)
			SJ_TRY(sj_addr_ranges_add(&survey->ranges, survey->code, start,
						  start + size));
	}
	return SYMJET_OK;
}

static enum symjet_result read_root(struct survey *survey, uint32_t number)
{
	survey->unit = (struct sj_dwarf_unit){.file = survey->file,
					      .header = survey->file->units.at[number]};
	return sj_unit_read_only_root(&survey->unit, &survey->room, survey->effort);
}

static enum symjet_result find_ranges(struct survey *survey, uint32_t number)
{
	struct sj_addr_ranges *ranges = &survey->ranges;
	const struct sj_unit_header *header = &survey->file->units.at[number];
	ranges->list.count = 0;
	ranges->has_discarded = false;
	uint64_t listed = sj_map_get(&survey->listed, header->offset);
	if (listed && listed != UINT64_MAX)
		SJ_TRY(read_listing(survey, listed - 1));
	if (ranges->list.count || header->type == DW_UT_partial)
		return SYMJET_OK;

	const struct sj_dwarf_unit *unit = &survey->unit;
	SJ_TRY(read_root(survey, number));
	uint16_t tag = unit->root.abbrev.tag;
	if (tag != DW_TAG_compile_unit && tag != DW_TAG_skeleton_unit)
		return SYMJET_OK;
	if (sj_abbrev_has_ranges(&unit->root.abbrev))
		return sj_entry_ranges(unit, &unit->root, survey->code, survey->effort, ranges);
	SJ_TRY(sj_line_program_run(&survey->program, unit, survey->code, survey->effort));
	SJ_EACH (sequence, &survey->program.sequences)
		SJ_TRY_ALLOC(sj_vec_push(&ranges->list,
					 (struct sj_addr_range){sequence->start, sequence->end}));
	return SYMJET_OK;
}

static enum symjet_result add_unit(struct sj_coverage *coverage,
				   const struct sj_addr_ranges *ranges, uint32_t number)
{
	if (coverage->stretches.count + ranges->list.count > SJ_MAX_STRETCHES)
		return sj_fail(SYMJET_TOO_LARGE, "its units have more than %zu ranges",
			       SJ_MAX_STRETCHES);
	SJ_EACH (range, &ranges->list)
		SJ_TRY_ALLOC(sj_vec_push(&coverage->stretches,
					 (struct sj_stretch){range->start, range->end,
							     (uint32_t)coverage->with_code.count}));
	SJ_TRY_ALLOC(!ranges->list.count || sj_vec_push(&coverage->with_code, number));
	SJ_TRY_ALLOC(!ranges->has_discarded || sj_vec_push(&coverage->with_discards, number));
	return SYMJET_OK;
}

enum symjet_result sj_coverage_init(struct sj_coverage *coverage, const struct sj_dwarf_file *file,
				    const struct sj_code_map *code, struct sj_effort *effort)
{
	SJ_AUTO(survey_deinit)
	struct survey survey = {.file = file, .code = code, .effort = effort};
	SJ_TRY(index_listings(&survey));
	for (uint32_t number = 0; number < file->units.count; number++) {
		enum symjet_result result =
			sj_unit_failure(find_ranges(&survey, number), file, number);
		if (result == SYMJET_OK)
			SJ_TRY(add_unit(coverage, &survey.ranges, number));
		else if (sj_is_passing(result) || *effort->left < 0)
			return result;
		else if (!*coverage->problem)
			snprintf(coverage->problem, sizeof coverage->problem, "%.*s",
				 SJ_PROBLEM_MAX - 1, symjet_last_error());
	}
	return SYMJET_OK;
}

// Notes that a unit starts something at an address.
static bool claim(struct sj_map *owners, struct sj_map *contested, uint64_t addr, uint32_t unit)
{
	uint64_t owner = sj_map_get(owners, addr);
	if (!owner)
		return sj_map_set(owners, addr, unit + (uint64_t)1);
	return owner == unit + (uint64_t)1 || sj_map_set(contested, addr, 1);
}

enum symjet_result sj_coverage_contests(const struct sj_coverage *coverage,
					const sj_stretches *stretches,
					const struct sj_dwarf_file *file,
					const struct sj_code_map *code, struct sj_effort *effort,
					struct sj_map *contested)
{
	SJ_AUTO(survey_deinit)
	struct survey survey = {.file = file, .code = code, .effort = effort};
	SJ_AUTO(sj_map_deinit) struct sj_map owners = {0};
	SJ_EACH (stretch, stretches)
		SJ_TRY_ALLOC(claim(&owners, contested, stretch->start,
				   coverage->with_code.at[stretch->unit]));
	SJ_EACH (number, &coverage->with_discards) {
		enum symjet_result result = read_root(&survey, *number);
		result = result ? result
				: sj_line_program_run(&survey.program, &survey.unit, code, effort);
		if (sj_is_passing(result))
			return result;
		for (size_t i = 0; !result && i < survey.program.sequences.count; i++)
			SJ_TRY_ALLOC(claim(&owners, contested, survey.program.sequences.at[i].start,
					   *number));
	}
	return SYMJET_OK;
}
