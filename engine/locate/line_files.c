#include "engine/locate/line_files.h"

#include <stdio.h>

#include "engine/locate/alt_file.h"
#include "engine/locate/link_places.h"
#include "io/dwarf/lines.h"
#include "io/go/lines.h"
#include "io/stored/lines.h"

void sj_line_files_deinit(struct sj_line_files *files)
{
	sj_found_deinit(&files->found);
	sj_elf_close(&files->alt);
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
		files->found = (struct sj_found){.deferral = files->found.deferral};
		SJ_TRY(sj_find_files(&files->wanted, &files->found));
	}
	const struct sj_elf *main = files->found.main;
	if (stamp && (main ? main->stamp != stamp : files->found.debug != NULL))
		sj_line_files_refuse(files, "changed since its symbols were read");
	struct sj_elf *dwarf = sj_dwarf_of(files);
	if (!dwarf || dwarf->stored)
		return SYMJET_OK;
	// With all the DWARF at hand, only its alt file can be worth waiting for.
	files->found.deferral = SJ_NOT_DEFERRED;
	return sj_find_alt_file(&files->wanted, dwarf, &files->found.deferral, &files->alt,
				&files->lacks_alt);
}

struct sj_elf *sj_dwarf_of(const struct sj_line_files *files)
{
	struct sj_elf *main = files->found.main;
	return sj_has_what_is_wanted(files->wanted.want, main) ? main : files->found.debug;
}

enum symjet_result sj_line_files_list_links(const struct sj_line_files *files,
					    const struct sj_link_report *report,
					    char problem[SJ_PROBLEM_MAX])
{
	struct sj_elf *dwarf = sj_dwarf_of(files);
	struct sj_dwarf_places *places;
	SJ_TRY(sj_link_places_create(&files->wanted, dwarf, files->alt, &places));
	enum symjet_result result =
		sj_dwarf_list_links(dwarf, (struct sj_linker){places, report}, problem);
	places->destroy(places);
	return result;
}

uint64_t sj_line_files_identity(const struct sj_line_files *files)
{
	const struct sj_elf *dwarf = sj_dwarf_of(files), *main = files->found.main,
			    *elf = dwarf ? dwarf : main;
	if (!elf)
		return 0;
	if (elf->stored)
		return elf->stored->digest;
	const struct symjet_build_id *id = elf->header.build_id.length
						   ? &elf->header.build_id
						   : &files->wanted.claim->build_id;
	bool has_id = elf->header.build_id.length || sj_id_kind(id) != SJ_GNU_ID;
	return files->lacks_alt +
	       (has_id ? sj_hash_bytes(elf->file_size, id->bytes, id->length) : elf->stamp);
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
		SJ_TRY(sj_link_places_create(&files->wanted, dwarf, files->alt, &input.places));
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
