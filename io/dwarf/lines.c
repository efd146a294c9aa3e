#include "io/dwarf/lines.h"

#include <inttypes.h>
#include <stdio.h>

#include "io/dwarf/calls.h"
#include "io/dwarf/coverage.h"
#include "io/dwarf/flatten.h"
#include "io/dwarf/folding.h"
#include "io/dwarf/split.h"

struct dwarf_source {
	struct sj_line_source source;
	struct sj_dwarf_places *places;
	struct sj_code_map code;
	struct sj_instructions instructions;
	struct sj_dwarf_file *file;
	struct sj_coverage coverage;
	struct sj_shared_starts shared;

	// Threads may share these: each has its own lock, or is atomic.
	struct sj_foreign_units foreign, foreign_alt;
	struct sj_package package;
	_Atomic int64_t effort_left;

	pthread_mutex_t contest_lock; // guards the next two, and is held while they are made
	bool has_contests;
	struct sj_map contested;
};

// One thread's memory, reused from one unit to the next.
struct scratch {
	struct dwarf_source *dwarf;
	struct sj_effort effort;
	struct sj_unit_room room;
	struct sj_split split;
	struct sj_line_program program;
	struct sj_namer namer;
	struct sj_scopes scopes;
	struct sj_flattener flattener;
	sj_bytes instructions;
};

static struct dwarf_source *dwarf_of(const struct sj_line_source *source)
{
	return SJ_CONTAINER(source, struct dwarf_source, source);
}

static void free_scratch(void *memory)
{
	struct scratch *scratch = memory;
	sj_unit_room_deinit(&scratch->room);
	sj_unit_room_deinit(&scratch->split.room);
	sj_line_program_deinit(&scratch->program);
	sj_namer_deinit(&scratch->namer);
	sj_scopes_deinit(&scratch->scopes);
	sj_flattener_deinit(&scratch->flattener);
	free(scratch->instructions.at);
	free(scratch);
}

static enum symjet_result is_contested(void *context, uint64_t addr, bool *is)
{
	struct scratch *scratch = context;
	struct dwarf_source *dwarf = scratch->dwarf;
	pthread_mutex_lock(&dwarf->contest_lock);
	enum symjet_result result =
		dwarf->has_contests
			? SYMJET_OK
			: sj_coverage_contests(&dwarf->coverage, &dwarf->source.stretches,
					       dwarf->file, &dwarf->code, &scratch->effort,
					       &dwarf->contested);
	dwarf->has_contests = result == SYMJET_OK;
	*is = sj_map_get(&dwarf->contested, addr);
	pthread_mutex_unlock(&dwarf->contest_lock);
	return result;
}

// Points the namer at the unit that has the entries: `unit` itself, or the split unit of a
// skeleton. Lines without the inlined calls would pair a function with the lines of what it
// inlines. So if the split unit is missing, the skeleton serves only if clang has left those calls
// in it.
static enum symjet_result find_entries(struct scratch *scratch, const struct sj_dwarf_unit *unit)
{
	struct dwarf_source *dwarf = scratch->dwarf;
	scratch->namer.unit = unit;
	if (!sj_unit_is_skeleton(unit))
		return SYMJET_OK;
	enum symjet_result result =
		sj_split_open(&scratch->split, unit, &dwarf->package,
			      (struct sj_linker){dwarf->places, NULL}, &scratch->effort);
	if (result == SYMJET_OK)
		scratch->namer.unit = &scratch->split.unit;
	return result == SYMJET_NOT_FOUND && unit->root.abbrev.has_children ? SYMJET_OK : result;
}

static enum symjet_result check_unchanged(const struct scratch *scratch)
{
	const struct dwarf_source *dwarf = scratch->dwarf;
	SJ_TRY(sj_pager_unchanged(&dwarf->file->pager));
	if (dwarf->file->alt)
		SJ_TRY(sj_pager_unchanged(&dwarf->file->alt->pager));
	if (scratch->namer.unit->file != dwarf->file)
		SJ_TRY(sj_pager_unchanged(&scratch->namer.unit->file->pager));
	return SYMJET_OK;
}

static enum symjet_result draft_unit(struct scratch *scratch, uint32_t number,
				     struct sj_symbol_finder symbols, struct sj_line_draft *draft)
{
	struct dwarf_source *dwarf = scratch->dwarf;
	struct sj_dwarf_unit unit = {.file = dwarf->file, .header = dwarf->file->units.at[number]};
	struct sj_namer *namer = &scratch->namer;
	namer->draft = draft;
	sj_namer_clear(namer);
	SJ_TRY(sj_unit_read(&unit, &scratch->room, &scratch->effort));
	SJ_TRY(find_entries(scratch, &unit));
	SJ_TRY(sj_scopes_read(&scratch->scopes, namer, &dwarf->code));
	SJ_TRY(sj_line_program_run(&scratch->program, &unit, &dwarf->code, &scratch->effort));
	SJ_TRY(sj_settle_folds(&(struct sj_folding){symbols, &dwarf->shared, is_contested, scratch},
			       namer, &scratch->scopes, &scratch->program));
	SJ_TRY(sj_flatten(&scratch->flattener, &scratch->scopes, &scratch->program,
			  &scratch->effort, draft));
	SJ_TRY(sj_mark_calls(&dwarf->instructions, &scratch->instructions, draft));
	return check_unchanged(scratch);
}

static enum symjet_result read_unit(struct sj_line_source *source, uint32_t unit,
				    struct sj_symbol_finder symbols, struct sj_line_reader *reader)
{
	struct dwarf_source *dwarf = dwarf_of(source);
	if (!reader->scratch)
		SJ_TRY_ALLOC(reader->scratch = calloc(1, sizeof(struct scratch)));
	struct scratch *scratch = reader->scratch;
	scratch->dwarf = dwarf;
	scratch->effort.left = &dwarf->effort_left;
	scratch->namer.effort = &scratch->effort;
	scratch->namer.foreign[SJ_DWARF_MAIN] = &dwarf->foreign;
	scratch->namer.foreign[SJ_DWARF_ALT] = &dwarf->foreign_alt;
	scratch->namer.foreign[SJ_DWARF_SPLIT] = &scratch->split.foreign;
	uint32_t number = dwarf->coverage.with_code.at[unit];
	enum symjet_result result = sj_effort_book(&scratch->effort);
	result = result ? result : draft_unit(scratch, number, symbols, &reader->draft);
	sj_split_close(&scratch->split);
	return sj_unit_failure(result, dwarf->file, number);
}

static size_t bytes_of_file(const struct sj_dwarf_file *file)
{
	return file ? sizeof *file + file->pager.bytes +
			       file->units.capacity * sizeof *file->units.at +
			       bytes_of_file(file->alt)
		    : 0;
}

static size_t bytes(const struct sj_line_source *source)
{
	struct dwarf_source *dwarf = dwarf_of(source);
	pthread_mutex_lock(&dwarf->package.lock);
	size_t packed = bytes_of_file(dwarf->package.file);
	pthread_mutex_unlock(&dwarf->package.lock);
	return sizeof *dwarf + bytes_of_file(dwarf->file) + packed +
	       dwarf->instructions.pager.bytes + dwarf->foreign.bytes + dwarf->foreign_alt.bytes +
	       source->stretches.capacity * sizeof *source->stretches.at;
}

static void destroy(struct sj_line_source *source)
{
	struct dwarf_source *dwarf = dwarf_of(source);
	sj_map_deinit(&dwarf->contested);
	free(dwarf->shared.at);
	sj_dwarf_file_close(&dwarf->package.file);
	sj_foreign_units_deinit(&dwarf->foreign);
	sj_foreign_units_deinit(&dwarf->foreign_alt);
	sj_coverage_deinit(&dwarf->coverage);
	sj_dwarf_file_close(&dwarf->file);
	sj_instructions_deinit(&dwarf->instructions);
	sj_code_map_deinit(&dwarf->code);
	dwarf->places->destroy(dwarf->places);
	free(dwarf);
}

static const struct sj_line_source_type dwarf_type = {SYMJET_LINES_DWARF, read_unit, free_scratch,
						      bytes, destroy};

static void describe(struct dwarf_source *dwarf)
{
	struct sj_line_source *source = &dwarf->source;
	const struct sj_dwarf_file *file = dwarf->file;
	source->stretches = dwarf->coverage.stretches;
	dwarf->coverage.stretches = (sj_stretches){0};
	source->unit_count = (uint32_t)dwarf->coverage.with_code.count;
	bool is_split = false;
	SJ_EACH (unit, &file->units)
		is_split |= unit->format.version < 5 ? file->sections[SJ_DEBUG_ADDR].size > 0
						     : unit->type == DW_UT_skeleton;
	source->has_links = is_split || file->alt || *file->alt_problem;
	source->keeps_descriptors =
		source->has_links || file->pager.fd >= 0 || dwarf->instructions.parts.count;
	if (file->first_damage)
		snprintf(source->problem, sizeof source->problem,
			 "%.180s: .debug_info is damaged at %#" PRIx64, file->pager.name,
			 file->first_damage - 1);
	else
		memcpy(source->problem, dwarf->coverage.problem, sizeof source->problem);
}

static enum symjet_result open_files(struct dwarf_source *dwarf, const struct sj_dwarf_input *input)
{
	struct sj_effort effort = {.left = &dwarf->effort_left};
	SJ_TRY(sj_code_map_init(&dwarf->code, input->elf, input->section, input->placements));
	SJ_TRY(sj_shared_starts_init(&dwarf->shared, input->elf, &dwarf->code));
	if (dwarf->code.is_kernel)
		SJ_TRY(sj_instructions_init(&dwarf->instructions, &dwarf->code, input->code));
	SJ_TRY(sj_dwarf_file_open(input->elf, SJ_DWARF_MAIN, dwarf->code.starts, &dwarf->file));
	struct sj_dwarf_file *file = dwarf->file;
	sj_effort_allow(&effort, sj_dwarf_file_size(file));
	SJ_TRY(sj_foreign_units_init(&dwarf->foreign, file));
	SJ_TRY(sj_link_alt((struct sj_linker){dwarf->places, NULL}, input->elf, file));
	if (file->alt) {
		sj_effort_allow(&effort, sj_dwarf_file_size(file->alt));
		SJ_TRY(sj_foreign_units_init(&dwarf->foreign_alt, file->alt));
	}
	SJ_TRY(sj_coverage_init(&dwarf->coverage, file, &dwarf->code, &effort));
	return sj_pager_unchanged(&file->pager);
}

enum symjet_result sj_dwarf_open_lines(const struct sj_dwarf_input *input,
				       struct sj_line_source **out)
{
	struct dwarf_source *dwarf = calloc(1, sizeof *dwarf);
	if (!dwarf) {
		input->places->destroy(input->places);
		return sj_no_memory();
	}
	SJ_AUTO(sj_line_source_close) struct sj_line_source *source = &dwarf->source;
	source->type = &dwarf_type;
	dwarf->places = input->places;
	atomic_init(&dwarf->effort_left, SJ_LEAST_EFFORT);
	pthread_mutex_init(&dwarf->contest_lock, NULL);
	pthread_mutex_init(&dwarf->package.lock, NULL);
	SJ_TRY(open_files(dwarf, input));
	describe(dwarf);
	*out = SJ_TAKE(source);
	return SYMJET_OK;
}
