// The files that a build's lines come from: one with DWARF, or else a Go program itself.
#pragma once

#include "engine/locate/finder.h"
#include "io/dwarf/code_map.h"
#include "io/dwarf/links.h"
#include "io/line_source.h"

struct sj_line_files {
	struct sj_found found; // empty if there are none
	struct sj_elf *alt;    // that the DWARF refers to; may be NULL
	bool lacks_alt;
	struct sj_wanted wanted;
	// For a part of the kernel that kallsyms names.
	struct sj_claim claim;
	struct sj_arena strings;
	sj_placements placements; // `at` is NULL unless the code lies elsewhere than the file says
};

// Fills a zeroed `files`, which needs deinit, and points to the claim. If the symbols were read
// from a main file without a build-id, `stamp` is that file's, since nothing else ties the two
// together. Else it is 0. Fails only on a passing fault.
enum symjet_result sj_find_line_files(const struct sj_wanted *wanted, uint64_t stamp,
				      struct sj_line_files *files);
void sj_line_files_deinit(struct sj_line_files *files);

// Leaves none, for a reason.
void sj_line_files_refuse(struct sj_line_files *files, const char *why);

// The file with the DWARF, or the index that has its lines; else NULL.
struct sj_elf *sj_dwarf_of(const struct sj_line_files *files);

// As sj_dwarf_list_links(), for `files` that have DWARF.
enum symjet_result sj_line_files_list_links(const struct sj_line_files *files,
					    const struct sj_link_report *report,
					    char problem[SJ_PROBLEM_MAX]);

// For one build, files with the same identity have the same lines. If they refer to other files,
// they must also have the same site.
uint64_t sj_line_files_identity(const struct sj_line_files *files);
uint64_t sj_line_files_site(const struct sj_line_files *files);

// `*source` stays NULL if they have no lines. `*path` lasts as long as `files`.
enum symjet_result sj_line_files_open(const struct sj_line_files *files,
				      struct sj_line_source **source, const char **path);
