// Candidates are tried in a fixed order, and one that fails never hides the next.
// The first that holds code becomes the main file, and the first other one with
// a full symbol table the debug file.
#include "engine/locate/finder.h"

#include <elf.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/build_id.h"
#include "base/text.h"
#include "io/file.h"
#include "io/inflate.h"
#include "io/linux/host.h"

// What shows that a candidate is right when no build-id can.
enum proof {
	NEEDS_BUILD_ID,
	BY_INODE,
	BY_CRC,
	VOUCHED_FOR,
};

struct search {
	const struct sj_search_paths *paths;
	const struct sj_wanted *wanted;
	struct sj_found *found;
	struct symjet_build_id id; // as wanted, then as the main file has it
	uint32_t crc;
	bool for_debug; // the main file's own places have all been tried
	bool is_hunch;  // the candidate was never said to be this DSO, so its failure is no news
	char path[SJ_PATH_MAX];
};

void sj_found_deinit(struct sj_found *found)
{
	sj_elf_close(&found->main);
	sj_elf_close(&found->debug);
}

static bool is_done(const struct search *search)
{
	const struct sj_found *found = search->found;
	if (search->wanted->headers_only)
		return found->main || (search->for_debug && found->debug);
	return search->for_debug ? found->debug != NULL
				 : found->main && (found->main->has_symtab || found->debug);
}

static void report(const struct search *search, const char *path, enum symjet_status status,
		   const char *finding)
{
	if (search->wanted->report)
		search->wanted->report(search->wanted->report_context,
				       &(struct symjet_place){path, status, finding});
}

static int weight_of(enum symjet_status status)
{
	return status == SYMJET_WRONG_BUILD ? 3
	       : status == SYMJET_BAD_FILE  ? 2
					    : status == SYMJET_NO_FILE;
}

static void reject(struct search *search, const char *path, enum symjet_status status,
		   const char *why)
{
	struct sj_found *found = search->found;
	report(search, path, status, why);
	if (search->is_hunch || weight_of(status) <= weight_of(found->status))
		return;
	found->status = status;
	snprintf(found->problem, sizeof found->problem, "%.150s: %.100s", path, why);
}

// Sets `*why` if the file is not the one wanted.
static enum symjet_result check(const struct search *search, const struct sj_elf *elf,
				enum proof proof, const char **why)
{
	const struct sj_identity *identity = &search->wanted->identity;
	const struct sj_elf_header *header = &elf->header;
	struct stat status;
	uint32_t number;
	if ((identity->elf_class && header->elf_class != identity->elf_class) ||
	    (identity->machine && header->machine != identity->machine)) {
		*why = "for another kind of process";
	} else if (search->id.length && (header->build_id.length || proof != BY_CRC)) {
		*why = sj_build_id_matches(&search->id, &header->build_id) ? NULL : "another build";
	} else if (proof == NEEDS_BUILD_ID) {
		*why = "no build-id to check it by";
	} else if (proof == BY_CRC) {
		SJ_TRY(sj_file_crc(elf->fd, elf->name, elf->file_size, &number));
		*why = number == search->crc ? NULL : "another build: the debuglink's CRC differs";
	} else if (search->wanted->stamp && elf->stamp != search->wanted->stamp &&
		   proof == BY_INODE) {
		*why = "changed since it was first read";
	} else if (proof == BY_INODE && identity->inode) {
		number = identity->generation ? sj_file_generation(elf->fd) : 0;
		if (fstat(elf->fd, &status) || status.st_ino != identity->inode ||
		    (number && number != identity->generation))
			*why = "not the file that was mapped: its inode differs";
	}
	return SYMJET_OK;
}

// Judges the outcome of opening a candidate, and takes over `elf`.
static enum symjet_result consider(struct search *search, const char *path,
				   enum symjet_result opened, struct sj_elf *elf, enum proof proof)
{
	SJ_AUTO(sj_elf_close) struct sj_elf *candidate = elf;
	struct sj_found *found = search->found;
	const char *why = NULL;
	if (opened == SYMJET_OK)
		opened = check(search, candidate, proof, &why);
	if (sj_is_passing(opened))
		return opened;
	if (opened == SYMJET_NOT_FOUND) {
		report(search, path, SYMJET_NO_FILE, "not there");
	} else if (opened != SYMJET_OK) {
		const char *cause = strstr(symjet_last_error(), ": ");
		reject(search, path, opened == SYMJET_IO_ERROR ? SYMJET_NO_FILE : SYMJET_BAD_FILE,
		       cause ? cause + 2 : symjet_last_error());
	} else if (why) {
		reject(search, path, SYMJET_WRONG_BUILD, why);
	} else if (!found->main && !candidate->is_debug) {
		report(search, path, SYMJET_RESOLVED,
		       candidate->has_symtab ? "the file, with a full symbol table"
					     : "the file, stripped");
		search->id = candidate->header.build_id;
		found->main = SJ_TAKE(candidate);
	} else if (!found->debug && candidate->has_symtab) {
		report(search, path, SYMJET_RESOLVED, "its debug file, with a full symbol table");
		found->debug = SJ_TAKE(candidate);
	} else {
		report(search, path, SYMJET_NO_SYMBOL, "the right build, with no more symbols");
	}
	return SYMJET_OK;
}

static enum symjet_result try_path(struct search *search, const char *root, const char *path,
				   enum proof proof)
{
	if (is_done(search))
		return SYMJET_OK;
	char whole[SJ_PATH_MAX];
	struct sj_elf *elf = NULL;
	enum symjet_result opened = sj_elf_open(root, path, &elf);
	return consider(search, sj_path(whole, "%s%s", root ? root : "", path), opened, elf, proof);
}

// For places whose failure says nothing: /proc of a process that may be gone, say.
static enum symjet_result try_hunch(struct search *search, const char *root, const char *path,
				    enum proof proof)
{
	search->is_hunch = true;
	enum symjet_result result = try_path(search, root, path, proof);
	search->is_hunch = false;
	return result;
}

static enum symjet_result try_image(struct search *search, const char *name,
				    enum symjet_result copied, sj_bytes *image, enum proof proof)
{
	struct sj_elf *elf = NULL;
	enum symjet_result opened = copied ? copied : sj_elf_from_image(name, image, &elf);
	free(image->at);
	*image = (sj_bytes){0};
	search->is_hunch = true;
	enum symjet_result result = consider(search, name, opened, elf, proof);
	search->is_hunch = false;
	return result;
}

static enum symjet_result try_supplier(struct search *search)
{
	const struct sj_search_paths *paths = search->paths;
	const char *name = "the caller's storage",
		   *path = search->wanted->sighting_count ? search->wanted->sightings[0].path
							  : NULL;
	if (!paths->supply || is_done(search))
		return SYMJET_OK;
	struct sj_elf *elf = NULL;
	int fd = paths->supply(paths->supply_context, path ? path : "", &search->id,
			       search->for_debug);
	enum symjet_result opened = fd < 0 ? SYMJET_NOT_FOUND : sj_elf_from_fd(name, fd, &elf);
	return consider(search, name, opened, elf, VOUCHED_FOR);
}

static enum symjet_result try_build_id(struct search *search, const char *suffix,
				       const char *cached)
{
	struct symjet_build_id id = search->id;
	const char *root;
	for (size_t i = 0;
	     sj_build_id_place(search->paths, &id, suffix, cached, i, &root, search->path); i++)
		SJ_TRY(try_path(search, root, search->path, NEEDS_BUILD_ID));
	return SYMJET_OK;
}

static enum symjet_result try_vdso(struct search *search, const struct sj_sighting *seen)
{
	const struct sj_search_paths *paths = search->paths;
	sj_bytes image = {0};
	// What is known to be the process's own comes before what is only said to be.
	if (seen->flags & SYMJET_MAP_LIVE && !is_done(search))
		SJ_TRY(try_image(search, "the process's memory",
				 sj_process_vdso(seen->pid, seen->start, seen->length, &image),
				 &image, VOUCHED_FOR));
	if (!is_done(search))
		SJ_TRY(try_image(search, "this machine's vDSO", sj_host_vdso(&image), &image,
				 seen->flags & SYMJET_MAP_HOST_KERNEL ? VOUCHED_FOR
								      : NEEDS_BUILD_ID));
	SJ_EACH (path, &paths->vdsos)
		SJ_TRY(try_hunch(search, NULL, *path, VOUCHED_FOR));
	const char *collected =
		search->wanted->identity.elf_class == ELFCLASS32 ? "/vdso32.so" : "/vdso64.so";
	return paths->symfs ? try_hunch(search, paths->symfs, collected, VOUCHED_FOR) : SYMJET_OK;
}

// Copies a sighting's path without the mark of a deleted file.
static bool split_deleted(const struct sj_sighting *seen, char path[SJ_PATH_MAX])
{
	struct sj_text text = sj_text_of(seen->path);
	bool deleted = sj_text_drop(&text, " (deleted)");
	sj_path(path, "%.*s", (int)sj_text_length(text), text.at);
	return deleted;
}

static enum symjet_result try_sighting(struct search *search, const struct sj_sighting *seen)
{
	const struct sj_identity *identity = &search->wanted->identity;
	if (identity->kind == SYMJET_DSO_VDSO)
		return try_vdso(search, seen);
	if (!seen->path)
		return SYMJET_OK;
	char proc[96];
	bool deleted = split_deleted(seen, search->path);
	if (seen->flags & SYMJET_MAP_LIVE) {
		snprintf(proc, sizeof proc, "/proc/%u/map_files/%" PRIx64 "-%" PRIx64, seen->pid,
			 seen->start, seen->start + seen->length);
		SJ_TRY(try_hunch(search, NULL, proc, BY_INODE));
		snprintf(proc, sizeof proc, "/proc/%u/root", seen->pid);
		SJ_TRY(try_hunch(search, proc, search->path,
				 identity->inode && !deleted && !(seen->flags & SYMJET_MAP_REPLACED)
					 ? BY_INODE
					 : NEEDS_BUILD_ID));
	}
	if (seen->flags & SYMJET_MAP_REPLACED && !deleted && !search->id.length) {
		reject(search, seen->path, SYMJET_WRONG_BUILD, "replaced since it was mapped");
		return SYMJET_OK;
	}
	const char *root = identity->is_explicit ? NULL : search->paths->symfs;
	// collect keeps a deleted file under its name with the mark.
	if (deleted && root)
		SJ_TRY(try_hunch(search, root, seen->path, VOUCHED_FOR));
	if (deleted)
		return try_hunch(search, root, search->path, NEEDS_BUILD_ID);
	return try_path(search, root, search->path, root ? VOUCHED_FOR : BY_INODE);
}

// Beside the file under `root`, in .debug/ there, and in the debug trees.
static enum symjet_result try_debuglink(struct search *search, const char *root,
					const char *tree_root, const char *file, const char *link)
{
	int dir = (int)(sj_base_name(file) - file);
	if (strcmp(file + dir, link) != 0)
		SJ_TRY(try_path(search, root, sj_path(search->path, "%.*s%s", dir, file, link),
				BY_CRC));
	SJ_TRY(try_path(search, root, sj_path(search->path, "%.*s.debug/%s", dir, file, link),
			BY_CRC));
	SJ_EACH (tree, &search->paths->debug_dirs)
		SJ_TRY(try_path(search, *tree, sj_path(search->path, "%.*s%s", dir, file, link),
				BY_CRC));
	return try_path(search, tree_root,
			sj_path(search->path, "/usr/lib/debug%.*s%s", dir, file, link), BY_CRC);
}

static enum symjet_result try_debug_places(struct search *search, const struct sj_sighting *seen,
					   const char *link)
{
	const char *symfs = search->paths->symfs;
	char file[SJ_PATH_MAX], root[32], hex[SJ_BUILD_ID_HEX];
	if (!seen->path)
		return SYMJET_OK;
	// Debug files lie beside the real file. The kernel's paths have no links left.
	if (!link || !search->wanted->identity.is_explicit || !realpath(seen->path, file))
		split_deleted(seen, file);
	if (link)
		SJ_TRY(try_debuglink(search, search->wanted->identity.is_explicit ? NULL : symfs,
				     symfs, file, link));
	if (!(seen->flags & SYMJET_MAP_LIVE))
		return SYMJET_OK;
	snprintf(root, sizeof root, "/proc/%u/root", seen->pid);
	if (*symjet_build_id_format(&search->id, hex))
		SJ_TRY(try_hunch(search, root,
				 sj_path(search->path, "/usr/lib/debug/.build-id/%.2s/%s.debug",
					 hex, hex + 2),
				 NEEDS_BUILD_ID));
	search->is_hunch = true;
	enum symjet_result result =
		link ? try_debuglink(search, root, root, file, link) : SYMJET_OK;
	search->is_hunch = false;
	return result;
}

static enum symjet_result find_debug_file(struct search *search)
{
	const char *link = NULL;
	search->for_debug = true;
	SJ_TRY(try_supplier(search));
	SJ_TRY(try_build_id(search, ".debug", "debug"));
	if (is_done(search))
		return SYMJET_OK;
	enum symjet_result result =
		search->found->main ? sj_elf_debuglink(search->found->main, &link, &search->crc)
				    : SYMJET_OK;
	if (sj_is_passing(result))
		return result;
	for (size_t i = 0; i < search->wanted->sighting_count; i++)
		SJ_TRY(try_debug_places(search, &search->wanted->sightings[i],
					link ? sj_base_name(link) : NULL));
	return SYMJET_OK;
}

enum symjet_result sj_find_files(const struct sj_search_paths *paths,
				 const struct sj_wanted *wanted, struct sj_found *found)
{
	struct search search = {
		.paths = paths, .wanted = wanted, .found = found, .id = wanted->identity.build_id};
	SJ_TRY(try_supplier(&search));
	SJ_TRY(try_build_id(&search, "",
			    wanted->identity.kind == SYMJET_DSO_VDSO ? "vdso" : "elf"));
	for (size_t i = 0; i < wanted->sighting_count; i++)
		SJ_TRY(try_sighting(&search, &wanted->sightings[i]));
	SJ_TRY(find_debug_file(&search));
	if (!found->main && !found->status) {
		found->status = SYMJET_NO_FILE;
		snprintf(found->problem, sizeof found->problem, "not found");
	}
	return SYMJET_OK;
}
