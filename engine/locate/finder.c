// The places where a file is looked for, in order: see sj_find_files() at the end.
#include "engine/locate/finder.h"

#include <stdio.h>

#include "engine/locate/alias.h"
#include "engine/locate/evidence.h"
#include "engine/locate/suppliers.h"
#include "io/file.h"
#include "io/linux/host.h"
#include "io/stored/head.h"

struct search {
	const struct sj_wanted *wanted;
	const struct sj_claim *claim;
	struct sj_search_paths paths;
	struct sj_candidates candidates;
	bool for_debug;                      // the main file's own places have all been tried
	const struct symjet_build_id *alias; // NULL unless the claim has one
	// The GNU build-ids whose handed files and whose index have been looked for.
	struct symjet_build_id handed_id, indexed_id;
	bool has_handed;
	char path[SJ_PATH_MAX];
};

static void search_deinit(struct search *search)
{
	sj_elf_close(&search->candidates.behind_index);
}

static bool main_suffices(const struct search *search)
{
	return sj_has_what_is_wanted(search->wanted->want, search->candidates.found->main);
}

// `strip -K` leaves a symbol table, but no DWARF. Only a file that has both is surely whole.
static bool was_never_stripped(const struct sj_elf *elf)
{
	return elf && elf->has_symtab &&
	       (elf->stored ? elf->stored->head.line_source == SYMJET_LINES_DWARF : elf->has_dwarf);
}

static bool is_done(const struct search *search)
{
	const struct sj_found *found = search->candidates.found;
	bool has_main = search->for_debug ? found->main != NULL : search->candidates.main_fits,
	     has_enough = found->debug || main_suffices(search);
	if (search->wanted->headers_only)
		return has_main || (search->for_debug && found->debug);
	if (!search->for_debug)
		return has_main && has_enough;
	// Go on to debug files even if the main file has a symbol table, which may have lost some
	// of its symbols.
	return found->debug ||
	       (has_main && has_enough &&
		(search->wanted->want || (found->main->stored && was_never_stripped(found->main))));
}

static enum symjet_result try_path(struct search *search, const char *root, const char *path,
				   enum sj_proof proof)
{
	if (is_done(search) || !*path)
		return SYMJET_OK;
	char whole[SJ_PATH_MAX];
	struct sj_elf *elf = NULL;
	enum symjet_result opened = sj_elf_open(root, path, &elf);
	return sj_consider(&search->candidates, sj_path(whole, "%s%s", root ? root : "", path),
			   opened, elf, proof);
}

// For places whose failure says nothing: /proc of a process that may be gone, say.
static enum symjet_result try_hunch(struct search *search, const char *root, const char *path,
				    enum sj_proof proof)
{
	search->candidates.is_hunch = true;
	enum symjet_result result = try_path(search, root, path, proof);
	search->candidates.is_hunch = false;
	return result;
}

static enum symjet_result try_image(struct search *search, const char *name,
				    enum symjet_result copied, sj_bytes *image, enum sj_proof proof)
{
	struct sj_elf *elf = NULL;
	enum symjet_result opened = copied ? copied : sj_elf_from_image(name, image, &elf);
	free(image->at);
	*image = (sj_bytes){0};
	search->candidates.is_hunch = true;
	enum symjet_result result = sj_consider(&search->candidates, name, opened, elf, proof);
	search->candidates.is_hunch = false;
	return result;
}

static enum symjet_result try_caller(struct search *search)
{
	const struct sj_wanted *wanted = search->wanted;
	struct sj_candidates *candidates = &search->candidates;
	const struct symjet_build_id *own = &search->claim->build_id;
	if (is_done(search))
		return SYMJET_OK;
	if (search->alias ? !search->for_debug : !candidates->id.length && wanted->stores->supply)
		SJ_TRY(sj_try_handed(wanted, candidates, own, &search->has_handed));
	if (candidates->id.length && !sj_build_id_matches(&search->handed_id, &candidates->id)) {
		search->handed_id = candidates->id;
		SJ_TRY(sj_try_handed(wanted, candidates, &search->handed_id, &search->has_handed));
	}
	if (!wanted->stores->supply || is_done(search) ||
	    (search->has_handed && main_suffices(search)))
		return SYMJET_OK;
	return sj_try_supply(wanted, candidates, search->for_debug);
}

static enum symjet_result try_stores_by(struct search *search, struct symjet_build_id id,
					const char *suffix, const char *cached)
{
	enum sj_proof proof = sj_id_kind(&id) == SJ_GNU_ID ? SJ_BY_BUILD_ID : SJ_VOUCHED_FOR;
	const char *root;
	for (size_t i = 0; !is_done(search) && sj_build_id_place(&search->paths, &id, suffix,
								 cached, i, &root, search->path);
	     i++)
		SJ_TRY(try_path(search, root, search->path, proof));
	return SYMJET_OK;
}

static enum symjet_result try_stores(struct search *search, const char *suffix, const char *cached)
{
	if (search->alias)
		SJ_TRY(try_stores_by(search, *search->alias, suffix, cached));
	return try_stores_by(search, search->candidates.id, suffix, cached);
}

static enum symjet_result try_indexes(struct search *search)
{
	if (search->paths.stores->ignores_indexes || search->wanted->needs_code ||
	    is_done(search) ||
	    (main_suffices(search) && was_never_stripped(search->candidates.found->main)))
		return SYMJET_OK;
	if (search->alias && !search->for_debug)
		SJ_TRY(try_stores_by(search, *search->alias, SJ_STORED_SUFFIX, "symjet"));
	if (sj_build_ids_equal(&search->indexed_id, &search->candidates.id))
		return SYMJET_OK;
	search->indexed_id = search->candidates.id;
	return try_stores_by(search, search->indexed_id, SJ_STORED_SUFFIX, "symjet");
}

static const struct sj_live_map *live_map(const struct search *search, size_t index)
{
	const struct sj_live_map *maps = search->wanted->hints.live_maps;
	return index < SJ_LIVE_MAPS && maps[index].pid ? &maps[index] : NULL;
}

// An image that is known to be the process's own vDSO comes before one that is only said to be.
static enum symjet_result try_vdso(struct search *search)
{
	const struct sj_claim *claim = search->claim;
	const struct sj_found *found = search->candidates.found;
	sj_bytes image = {0};
	const struct sj_live_map *map;
	for (size_t i = 0; (map = live_map(search, i)); i++)
		if (!search->candidates.main_fits)
			SJ_TRY(try_image(search, "the process's memory",
					 sj_process_vdso(map->pid, map->start, map->length, &image),
					 &image, SJ_VOUCHED_FOR));
	if (!found->main)
		SJ_TRY(try_image(search, "this machine's vDSO", sj_host_vdso(&image), &image,
				 claim->has_host_vdso ? SJ_VOUCHED_FOR : SJ_BY_BUILD_ID));
	SJ_TRY(try_hunch(search, NULL, claim->path, SJ_VOUCHED_FOR));
	return search->paths.symfs ? try_hunch(search, search->paths.symfs,
					       sj_collected_vdso(claim->elf_class), SJ_VOUCHED_FOR)
				   : SYMJET_OK;
}

static enum symjet_result try_processes(struct search *search, enum sj_proof proof)
{
	const struct sj_candidates *candidates = &search->candidates;
	char proc[SJ_PATH_MAX];
	const struct sj_live_map *map;
	for (size_t i = 0; (map = live_map(search, i)); i++) {
		sj_map_files_path(proc, map->pid, map->start, map->length);
		if (!candidates->main_fits)
			SJ_TRY(try_hunch(search, NULL, proc,
					 proof == SJ_BY_STAMP ? SJ_BY_MAP : proof));
		if (!candidates->main_fits)
			SJ_TRY(try_hunch(search, sj_process_root(proc, map->pid),
					 search->claim->path, proof));
	}
	return SYMJET_OK;
}

// The file that was seen when the map was made, wherever it can still be reached. A caller
// that names a path means whatever is there when it is first read.
static enum symjet_result try_believed(struct search *search)
{
	const struct sj_claim *claim = search->claim;
	SJ_TRY(try_path(search, sj_claim_root(claim), claim->path,
			claim->is_explicit ? SJ_VOUCHED_FOR : SJ_BY_STAMP));
	return try_processes(search, SJ_BY_STAMP);
}

// Whatever is at the path now.
static enum symjet_result try_own_path(struct search *search)
{
	const struct sj_claim *claim = search->claim;
	bool is_believed = sj_is_believed(claim->standing);
	// Nothing could show that the file there is the one that was hashed.
	if (sj_id_kind(&claim->build_id) == SJ_HASH_ID)
		return SYMJET_OK;
	if (is_believed && (search->candidates.found->main || !search->candidates.id.length))
		return SYMJET_OK;
	if (sj_path_undeleted(claim->path, search->path))
		SJ_TRY(try_hunch(search, sj_claim_root(claim), search->path, SJ_BY_BUILD_ID));
	else
		SJ_TRY(try_path(search, sj_claim_root(claim), claim->path, SJ_BY_STANDING));
	return try_processes(search, SJ_BY_BUILD_ID);
}

// Beside the file under `root`, in .debug/ there, and in the debug trees.
static enum symjet_result try_debuglink(struct search *search, const char *root,
					const char *tree_root, const char *file, const char *link)
{
	int dir = (int)(sj_base_name(file) - file);
	char *path = search->path;
	if (strcmp(file + dir, link) != 0)
		SJ_TRY(try_path(search, root, sj_path(path, "%.*s%s", dir, file, link), SJ_BY_CRC));
	SJ_TRY(try_path(search, root, sj_path(path, "%.*s.debug/%s", dir, file, link), SJ_BY_CRC));
	SJ_EACH (tree, &search->paths.stores->debug_dirs)
		SJ_TRY(try_path(search, *tree, sj_path(path, "%.*s%s", dir, file, link),
				SJ_BY_CRC));
	return try_path(search, tree_root, sj_path(path, "/usr/lib/debug%.*s%s", dir, file, link),
			SJ_BY_CRC);
}

// A container may have debug files of its own.
static enum symjet_result try_debug_in_process(struct search *search, uint32_t pid,
					       const char *file, const char *link)
{
	const struct symjet_build_id *id = &search->candidates.id;
	char root[SJ_PATH_MAX];
	sj_process_root(root, pid);
	if (id->length)
		SJ_TRY(try_hunch(search, root,
				 sj_build_id_path(search->path, "/usr/lib/debug", id, ".debug"),
				 SJ_BY_BUILD_ID));
	search->candidates.is_hunch = true;
	enum symjet_result result =
		link ? try_debuglink(search, root, root, file, link) : SYMJET_OK;
	search->candidates.is_hunch = false;
	return result;
}

static enum symjet_result try_debug_places(struct search *search, const char *link)
{
	const struct sj_claim *claim = search->claim;
	const char *root = sj_claim_root(claim), *symfs = search->paths.symfs;
	char file[SJ_PATH_MAX];
	// Debug files lie beside the real file. Paths from the kernel have their links resolved
	// already.
	if (!link || !claim->is_explicit || !realpath(claim->path, file))
		sj_path_undeleted(claim->path, file);
	if (link && *file)
		SJ_TRY(try_debuglink(search, root, symfs, file, link));
	if (link && *claim->copy)
		SJ_TRY(try_debuglink(search, root, symfs, claim->copy, link));
	const struct sj_live_map *map;
	for (size_t i = 0; (map = live_map(search, i)); i++)
		SJ_TRY(try_debug_in_process(search, map->pid, file, link));
	return SYMJET_OK;
}

// Distributions keep the DWARF of a kernel by its release, and that of a module by its path.
static enum symjet_result try_kernel_places(struct search *search)
{
	const struct sj_claim *claim = search->claim;
	const char *symfs = search->paths.symfs, *release = search->wanted->release;
	char *path = search->path;
	// A release is no proof of a build. It takes a build-id, or a symfs to vouch for the file.
	enum sj_proof proof = symfs ? SJ_VOUCHED_FOR : SJ_BY_BUILD_ID;
	for (size_t i = 0; claim->kind == SYMJET_DSO_KERNEL && release && *release &&
			   sj_vmlinux_place(release, i, path);
	     i++)
		SJ_TRY(try_path(search, symfs, path, proof));
	const char *suffix = strstr(sj_base_name(claim->path), ".ko");
	for (size_t i = 0; suffix && i < 2; i++)
		SJ_TRY(try_path(search, symfs,
				sj_path(path, "/usr/lib/debug%.*s.ko%s",
					(int)(suffix - claim->path), claim->path,
					i ? ".debug" : ""),
				SJ_BY_BUILD_ID));
	return SYMJET_OK;
}

static enum symjet_result find_debug_file(struct search *search)
{
	struct sj_elf *main = search->candidates.found->main;
	const char *link = NULL;
	search->for_debug = true;
	if (main)
		search->candidates.id = sj_gnu_id(&main->header.build_id, search->alias);
	SJ_TRY(try_caller(search));
	SJ_TRY(try_indexes(search));
	SJ_TRY(try_stores(search, ".debug", "debug"));
	if (search->claim->is_explicit && !was_never_stripped(main))
		SJ_TRY(try_path(search, NULL, search->claim->copy, SJ_VOUCHED_FOR));
	if (search->wanted->want != SJ_WANTS_SYMBOLS) {
		SJ_TRY(try_stores(search, SJ_DWARF_SUFFIX, "dwarf"));
		SJ_TRY(try_kernel_places(search));
	}
	if (is_done(search))
		return SYMJET_OK;
	struct sj_elf *linking =
		search->candidates.behind_index ? search->candidates.behind_index : main;
	enum symjet_result result =
		linking ? sj_elf_debuglink(linking, &link, &search->candidates.crc) : SYMJET_OK;
	return sj_is_passing(result) ? result
				     : try_debug_places(search, link ? sj_base_name(link) : NULL);
}

static enum symjet_result find_main_file(struct search *search)
{
	const struct sj_claim *claim = search->claim;
	bool is_vdso = claim->kind == SYMJET_DSO_VDSO;
	if (claim->standing == SJ_PROVEN)
		SJ_TRY(try_believed(search));
	SJ_TRY(try_caller(search));
	if (claim->standing == SJ_PLAUSIBLE)
		SJ_TRY(try_believed(search));
	SJ_TRY(try_indexes(search));
	SJ_TRY(try_stores(search, "", is_vdso ? "vdso" : "elf"));
	SJ_TRY(is_vdso ? try_vdso(search) : try_own_path(search));
	return try_hunch(search, sj_claim_root(claim), claim->copy, SJ_BY_BUILD_ID);
}

enum symjet_result sj_find_files(const struct sj_wanted *wanted, struct sj_found *found)
{
	const struct sj_claim *claim = wanted->claim;
	const struct sj_hints *hints = &wanted->hints;
	const struct symjet_build_id *alias = sj_claim_alias(claim),
				     *id = hints->build_id.length ? &hints->build_id
								  : &claim->build_id;
	SJ_AUTO(search_deinit)
	struct search search = {
		.wanted = wanted,
		.claim = claim,
		.alias = alias,
		.paths = {wanted->stores, *claim->symfs ? claim->symfs : NULL},
		.candidates = {.claim = claim,
			       .code = hints->code,
			       .report = wanted->report,
			       .report_context = wanted->report_context,
			       .found = found,
			       .want = wanted->want,
			       .id = sj_gnu_id(id, alias)},
	};
	if (claim->kind == SYMJET_DSO_OTHER) {
		found->status = SYMJET_NO_FILE;
		snprintf(found->problem, sizeof found->problem, "no file lies behind it");
		return SYMJET_OK;
	}
	SJ_TRY(find_main_file(&search));
	SJ_TRY(find_debug_file(&search));
	SJ_TRY(sj_try_given_layout(wanted, &search.candidates));
	SJ_TRY(sj_try_debuginfod(wanted, &search.candidates));
	if (!found->main && !found->status) {
		found->status = SYMJET_NO_FILE;
		snprintf(found->problem, sizeof found->problem, "not found");
	}
	if (found->main || found->debug || !hints->late_copy)
		return SYMJET_OK;
	SJ_TRY(try_hunch(&search, sj_claim_root(claim), hints->late_copy, SJ_BY_BUILD_ID));
	found->is_late_copy = found->main != NULL;
	return SYMJET_OK;
}
