#include "engine/locate/line_files.h"

#include <stdio.h>

#include "engine/locate/link_places.h"
#include "io/dwarf/lines.h"
#include "io/go/lines.h"
#include "io/stored/lines.h"

void sj_line_files_deinit(struct sj_line_files *files)
{
	sj_found_deinit(&files->found);
	sj_arena_deinit(&files->strings);
	free(files->placements.at);
}

void sj_line_files_refuse(struct sj_line_files *files, const char *why)
{
	struct sj_found *found = &files->found;
	found->status = SYMJET_WRONG_BUILD;
	snprintf(found->problem, sizeof found->problem, "%.150s: %.100s",
		 (found->main ? found->main : found->debug)->name, why);
	sj_found_deinit(found);
}

enum symjet_result sj_find_line_files(const struct sj_wanted *wanted, uint64_t stamp,
				      struct sj_line_files *files)
{
	files->wanted = *wanted;
	files->wanted.want = wanted->want ? wanted->want : SJ_WANTS_LINES;
	SJ_TRY(sj_find_files(&files->wanted, &files->found));
	// An index that lacks some lines serves only if nothing has more.
	if (!sj_dwarf_of(files))
		files->wanted.want = SJ_WANTS_ANY_LINES;
	if (!sj_dwarf_of(files) && files->found.saw_index) {
		sj_found_deinit(&files->found);
		files->found = (struct sj_found){0};
		SJ_TRY(sj_find_files(&files->wanted, &files->found));
	}
	const struct sj_elf *main = files->found.main;
	if (stamp && (main ? main->stamp != stamp : files->found.debug != NULL))
		sj_line_files_refuse(files, "changed since its symbols were read");
	return SYMJET_OK;
}

struct sj_elf *sj_dwarf_of(const struct sj_line_files *files)
{
	struct sj_elf *main = files->found.main;
	return sj_has_what_is_wanted(files->wanted.want, main) ? main : files->found.debug;
}

uint64_t sj_line_files_identity(const struct sj_line_files *files)
{
	const struct sj_elf *dwarf = sj_dwarf_of(files), *main = files->found.main,
			    *elf = dwarf ? dwarf : main;
	if (!elf)
		return 0;
	if (elf->stored)
		return elf->stored->digest;
	const struct symjet_build_id *id = &elf->header.build_id;
	return id->length ? sj_hash_bytes(elf->file_size, id->bytes, id->length) : elf->stamp;
}

uint64_t sj_line_files_site(const struct sj_line_files *files)
{
	const struct sj_claim *claim = files->wanted.claim;
	return claim ? sj_hash_mix(sj_hash_string(claim->symfs), sj_hash_string(claim->path)) : 0;
}

enum symjet_result sj_line_files_open(const struct sj_line_files *files,
				      struct sj_line_source **source, const char **path)
{
	struct sj_elf *dwarf = sj_dwarf_of(files), *main = files->found.main;
	if (dwarf && dwarf->stored) {
		*path = dwarf->name;
		return sj_stored_open_lines(
			dwarf->stored, dwarf->fd,
			files->placements.count ? files->placements.at->addr : 0, source);
	}
	if (dwarf) {
		struct sj_dwarf_input input = {
			.elf = dwarf,
			.code = main,
			.section = files->wanted.claim->section,
			.placements = files->placements.at ? &files->placements : NULL};
		*path = dwarf->name;
		SJ_TRY(sj_link_places_create(&files->wanted, dwarf, &input.places));
		SJ_TRY(sj_dwarf_open_lines(&input, source));
		if ((*source)->unit_count || *(*source)->problem)
			return SYMJET_OK;
		sj_line_source_close(source);
	}
	if (!main)
		return SYMJET_OK;
	*path = main->name;
	return sj_go_open_lines(main, source);
}
