// Listing the files that some DWARF needs, so that they can be copied with it.
#include <stdio.h>

#include "io/dwarf/lines.h"
#include "io/dwarf/split.h"

struct listing {
	struct sj_code_map code;
	struct sj_dwarf_file *file;
	struct sj_package package;
	struct sj_unit_room room;
	struct sj_split split;
	// The caller's callback, and its latest result. A failure of the callback is no fault of
	// the files, so it ends the listing.
	const struct sj_link_report *report;
	enum symjet_result reported;
};

static void listing_deinit(struct listing *listing)
{
	sj_unit_room_deinit(&listing->split.room);
	sj_unit_room_deinit(&listing->room);
	sj_dwarf_file_close(&listing->package.file);
	sj_dwarf_file_close(&listing->file);
	sj_code_map_deinit(&listing->code);
}

static enum symjet_result pass_on(void *context, const struct sj_dwarf_link *link,
				  const struct sj_elf *elf)
{
	struct listing *listing = context;
	return listing->reported = listing->report->report(listing->report->context, link, elf);
}

static enum symjet_result list_unit(struct listing *listing, const struct sj_unit_header *header,
				    struct sj_linker linker, struct sj_effort *effort)
{
	struct sj_dwarf_unit unit = {.file = listing->file, .header = *header};
	SJ_TRY(sj_unit_read_only_root(&unit, &listing->room, effort));
	if (!sj_unit_is_skeleton(&unit))
		return SYMJET_OK;
	enum symjet_result result =
		sj_split_open(&listing->split, &unit, &listing->package, linker, effort);
	sj_split_close(&listing->split);
	return result;
}

static enum symjet_result open_main(struct listing *listing, struct sj_elf *elf,
				    struct sj_linker linker)
{
	SJ_TRY(sj_code_map_init(&listing->code, elf, "", NULL));
	SJ_TRY(sj_dwarf_file_open(elf, SJ_DWARF_MAIN, listing->code.starts, &listing->file));
	return sj_link_alt(linker, elf, listing->file);
}

enum symjet_result sj_dwarf_list_links(struct sj_elf *elf, struct sj_linker linker,
				       char problem[SJ_PROBLEM_MAX])
{
	SJ_AUTO(listing_deinit)
	struct listing listing = {.package.lock = PTHREAD_MUTEX_INITIALIZER,
				  .report = linker.report};
	linker.report = &(struct sj_link_report){pass_on, &listing};
	*problem = '\0';
	enum symjet_result result = open_main(&listing, elf, linker);
	if (result != SYMJET_OK)
		return sj_is_passing(result) ? result : listing.reported;
	memcpy(problem, listing.file->alt_problem, SJ_PROBLEM_MAX);
	_Atomic int64_t left = SJ_LEAST_EFFORT;
	struct sj_effort effort = {.left = &left};
	sj_effort_allow(&effort, sj_dwarf_file_size(listing.file));
	SJ_EACH (header, &listing.file->units) {
		result = left < 0 ? SYMJET_OK : list_unit(&listing, header, linker, &effort);
		if (sj_is_passing(result) || listing.reported)
			return result;
		if (result == SYMJET_NOT_FOUND && !*problem)
			snprintf(problem, SJ_PROBLEM_MAX, "%.*s", SJ_PROBLEM_MAX - 1,
				 symjet_last_error());
	}
	return SYMJET_OK;
}
