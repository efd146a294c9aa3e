#include "engine/locate/collection.h"

#include <stdio.h>

#include "engine/locate/link_places.h"
#include "io/elf/build_symbols.h"
#include "io/file.h"
#include "io/stored/head.h"

enum symjet_result sj_collector_init(struct sj_collector *collector,
				     const struct symjet_collection *to, bool by_path)
{
	collector->by_path = by_path;
	SJ_TRY(sj_copy_in(&collector->to, sizeof collector->to, to));
	const char *directory = collector->to.directory;
	if (!directory)
		return sj_fail(SYMJET_INVALID, "a collection needs a directory");
	// Even with nothing to copy, the directory must exist to serve as a symfs.
	return mkdir(directory, 0700) && errno != EEXIST ? sj_fail_errno(errno, directory)
							 : SYMJET_OK;
}

void sj_collect_nothing(const struct sj_collector *collector, const char *name,
			enum symjet_status status, const char *problem)
{
	if (collector->to.report)
		collector->to.report(collector->to.context,
				     &(struct symjet_place){name, status, problem});
}

// A copy is no more readable than its source.
static enum symjet_result put(const struct sj_collector *collector, const char *path,
			      struct sj_content content, enum sj_on_clash on_clash)
{
	if (content.fd >= 0)
		sj_audience_narrow(&content.audience, content.fd, collector->to.directory);
	SJ_TRY(sj_store_put(collector->to.directory, path, content, on_clash));
	if (collector->to.report)
		collector->to.report(collector->to.context,
				     &(struct symjet_place){path, SYMJET_RESOLVED, "copied"});
	return SYMJET_OK;
}

static enum symjet_result put_elf(const struct sj_collector *collector, const struct sj_elf *elf,
				  const char *path, enum sj_on_clash on_clash)
{
	return put(collector, path,
		   (struct sj_content){elf->fd, &elf->image, SJ_EVERYONE, elf->stamp}, on_clash);
}

// A mark holds the name of the file that it is about, for people to read.
static enum symjet_result put_mark(const struct sj_collector *collector, const char *path,
				   const char *name)
{
	sj_bytes text = {.at = (char *)name, .count = strlen(name)};
	return sj_store_put(collector->to.directory, path,
			    (struct sj_content){.fd = -1, .bytes = &text, .audience = SJ_EVERYONE},
			    SJ_CLASH_KEEP);
}

static enum symjet_result compare(struct sj_elf *a, struct sj_elf *b, const char *section,
				  bool *differ)
{
	SJ_AUTO(sj_layout_deinit) struct sj_layout of_a = {0};
	SJ_AUTO(sj_layout_deinit) struct sj_layout of_b = {0};
	SJ_TRY(sj_layout_init(&of_a, a, section));
	SJ_TRY(sj_layout_init(&of_b, b, section));
	uint64_t digests[2] = {0, 0};
	if (a->has_symtab && b->has_symtab) {
		SJ_TRY(sj_elf_digest(a, &digests[0]));
		SJ_TRY(sj_elf_digest(b, &digests[1]));
	}
	*differ = !sj_layouts_equal(&of_a, &of_b) || digests[0] != digests[1];
	return SYMJET_OK;
}

// Whether the directory has a file of this build that cannot stand in for this one, since
// patchelf has moved the code of one, or a function has been renamed.
static enum symjet_result has_rival(const struct sj_collector *collector, struct sj_elf *elf,
				    const char *section, const char *path, bool *differs)
{
	SJ_AUTO(sj_elf_close) struct sj_elf *stored = NULL;
	enum symjet_result result = sj_elf_open(collector->to.directory, path, &stored);
	*differs = false;
	result = result ? result : compare(elf, stored, section, differs);
	return sj_is_passing(result) ? result : SYMJET_OK;
}

static enum symjet_result put_index(const struct sj_collector *collector,
				    const struct sj_elf *index, const struct symjet_build_id *id)
{
	char path[SJ_PATH_MAX];
	return put_elf(collector, index, sj_build_id_path(path, "", id, SJ_STORED_SUFFIX),
		       index->has_symtab && index->has_dwarf ? SJ_CLASH_REPLACE : SJ_CLASH_KEEP);
}

static enum symjet_result put_main(const struct sj_collector *collector,
				   const struct sj_claim *claim, struct sj_elf *main,
				   const struct symjet_build_id *id)
{
	char path[SJ_PATH_MAX];
	bool is_rival = false;
	if (main->stored) {
		SJ_TRY(put_index(collector, main, id));
	} else if (id->length) {
		SJ_TRY(has_rival(collector, main, claim->section,
				 sj_build_id_path(path, "", id, ""), &is_rival));
		// A stripped copy may be there already, and must not keep a full one out.
		if (!is_rival)
			SJ_TRY(put_elf(collector, main, path,
				       main->has_symtab ? SJ_CLASH_REPLACE : SJ_CLASH_KEEP));
	}
	bool is_vdso = claim->kind == SYMJET_DSO_VDSO,
	     is_named_by_caller = claim->is_explicit && !is_vdso && id->length,
	     goes_by_path = (collector->by_path || claim->is_anonymous) && !is_named_by_caller;
	const char *place = is_vdso ? sj_collected_vdso(main->header.elf_class) : claim->path;
	if (!(goes_by_path || is_rival) || !*place)
		return SYMJET_OK;
	return put_elf(collector, main, place, SJ_CLASH_EXTEND);
}

static enum symjet_result put_debug(const struct sj_collector *collector,
				    const struct sj_claim *claim, const struct sj_found *found,
				    const struct symjet_build_id *id)
{
	const struct sj_elf *main = found->main, *debug = found->debug;
	char path[SJ_PATH_MAX];
	if (debug->stored)
		return put_index(collector, debug, id->length ? id : &debug->header.build_id);
	if (debug->header.build_id.length || sj_claim_alias(claim))
		SJ_TRY(put_elf(collector, debug,
			       sj_build_id_path(path, "", id->length ? id : &debug->header.build_id,
						".debug"),
			       SJ_CLASH_KEEP));
	if (!main || !*claim->path || sj_claim_alias(claim) ||
	    (main->header.build_id.length && debug->header.build_id.length))
		return SYMJET_OK;
	int directory = (int)(sj_base_name(claim->path) - claim->path);
	sj_path(path, "%.*s.debug/%s", directory, claim->path, sj_base_name(debug->name));
	return put_elf(collector, debug, path, SJ_CLASH_EXTEND);
}

// perf cuts long ids.
static const struct symjet_build_id *id_as_asked(const struct sj_claim *claim,
						 const struct sj_elf *elf)
{
	const struct symjet_build_id *id = &elf->header.build_id;
	bool is_cut = claim->build_id.length && claim->build_id.length < id->length;
	return is_cut || sj_claim_alias(claim) ? &claim->build_id : id;
}

enum symjet_result sj_collect_elf(const struct sj_collector *collector,
				  const struct sj_wanted *wanted)
{
	const struct sj_claim *claim = wanted->claim;
	SJ_AUTO(sj_found_deinit) struct sj_found found = {0};
	SJ_TRY(sj_find_files(wanted, &found));
	if (!found.main && !found.debug && found.deferral) {
		sj_collect_nothing(collector, claim->name, SYMJET_PENDING, SJ_AWAITED);
		return SYMJET_OK;
	}
	if (!found.main && !found.debug) {
		sj_collect_nothing(collector, claim->name, found.status, found.problem);
		char path[SJ_PATH_MAX];
		return claim->inode ? put_mark(collector, sj_missing_mark(claim, path), claim->name)
				    : SYMJET_OK;
	}
	const struct symjet_build_id *id =
		id_as_asked(claim, found.main ? found.main : found.debug);
	if (found.main)
		SJ_TRY(put_main(collector, claim, found.main, id));
	return found.debug ? put_debug(collector, claim, &found, id) : SYMJET_OK;
}

struct linked {
	const struct sj_collector *collector;
	const struct sj_claim *claim;
	const struct sj_elf *dwarf;
};

static enum symjet_result put_linked(void *context, const struct sj_dwarf_link *link,
				     const struct sj_elf *elf)
{
	const struct linked *linked = context;
	char path[SJ_PATH_MAX];
	bool has_id = link->kind == SJ_LINK_ALT || linked->dwarf->header.build_id.length;
	return put_elf(linked->collector, elf,
		       sj_link_stored_as(linked->claim, linked->dwarf, link, path),
		       has_id ? SJ_CLASH_KEEP : SJ_CLASH_EXTEND);
}

static enum symjet_result put_links(const struct sj_collector *collector,
				    const struct sj_line_files *files, struct sj_elf *dwarf)
{
	const struct sj_wanted *wanted = &files->wanted;
	const struct sj_link_report report = {put_linked,
					      &(struct linked){collector, wanted->claim, dwarf}};
	char problem[SJ_PROBLEM_MAX] = "";
	enum symjet_result result = sj_line_files_list_links(files, &report, problem);
	if (*problem)
		sj_collect_nothing(collector, wanted->claim->name, SYMJET_NO_SYMBOL, problem);
	return result;
}

// Stores the DWARF under a suffix that no search for symbols tries. Otherwise a vmlinux would come
// to name the addresses that kallsyms had named.
static enum symjet_result put_dwarf(const struct sj_collector *collector,
				    const struct sj_elf *dwarf, const struct symjet_build_id *id,
				    enum sj_want want)
{
	char path[SJ_PATH_MAX];
	for (size_t i = 0; i < 2; i++) {
		SJ_AUTO(sj_elf_close) struct sj_elf *stored = NULL;
		enum symjet_result result =
			sj_elf_open(collector->to.directory,
				    sj_build_id_path(path, "", id, i ? ".debug" : ""), &stored);
		if (sj_is_passing(result) || sj_has_what_is_wanted(want, stored))
			return result;
	}
	return put_elf(collector, dwarf, sj_build_id_path(path, "", id, SJ_DWARF_SUFFIX),
		       SJ_CLASH_KEEP);
}

enum symjet_result sj_collect_rules(const struct sj_collector *collector,
				    const struct sj_wanted *wanted)
{
	SJ_AUTO(sj_found_deinit) struct sj_found found = {0};
	SJ_TRY(sj_find_files(wanted, &found));
	if (!found.main || found.main->stored)
		return SYMJET_OK;
	const struct symjet_build_id *id = id_as_asked(wanted->claim, found.main);
	char path[SJ_PATH_MAX];
	// An index may have been copied instead of the main file, which unwinding needs.
	if (id->length && access(sj_build_id_path(path, collector->to.directory, id, ""), F_OK))
		SJ_TRY(put_main(collector, wanted->claim, found.main, id));
	if (!found.debug || !found.debug->has_debug_frame)
		return SYMJET_OK;
	return id->length ? put_dwarf(collector, found.debug, id, SJ_WANTS_RULES)
			  : put_debug(collector, wanted->claim, &found, id);
}

enum symjet_result sj_collect_lines(const struct sj_collector *collector,
				    const struct sj_line_files *files)
{
	struct sj_elf *dwarf = sj_dwarf_of(files), *main = files->found.main;
	const struct sj_claim *claim = files->wanted.claim;
	// Without a build-id, a bare kallsyms will not tell which vmlinux is its own.
	if (!dwarf || (collector->by_path && files->placements.at &&
		       claim->kind == SYMJET_DSO_KERNEL && !claim->build_id.length))
		return SYMJET_OK;
	const struct symjet_build_id *id = id_as_asked(claim, dwarf);
	// A module that kallsyms names has not been copied, and may be known only by its path.
	if (files->placements.at && main && !claim->build_id.length && !claim->is_explicit &&
	    *claim->path)
		SJ_TRY(put_elf(collector, main, claim->path, SJ_CLASH_EXTEND));
	if (dwarf->stored)
		return put_index(collector, dwarf, id);
	if (id->length)
		SJ_TRY(put_dwarf(collector, dwarf, id, SJ_WANTS_DWARF));
	else if (dwarf != main)
		SJ_TRY(put_debug(collector, claim, &files->found, id));
	return put_links(collector, files, dwarf);
}

// Stores the JIT file's mtime, under a name that holds its size. `status` is from before the copy,
// so if the file has grown since, the name does not match the copy and is not used.
static enum symjet_result put_date(const struct sj_collector *collector,
				   const struct sj_jit_place *place, enum sj_jit_file which,
				   const struct stat *status)
{
	char path[SJ_PATH_MAX], line[32];
	uint64_t mtime;
	SJ_TRY(sj_jit_written_at(place, which, status, &mtime));
	if (!mtime || !*sj_jit_date_path(place, which, (uint64_t)status->st_size, path))
		return SYMJET_OK;
	sj_bytes text = {.at = line,
			 .count = (size_t)snprintf(line, sizeof line, "%ju\n", (uintmax_t)mtime)};
	return sj_store_put(collector->to.directory, path,
			    (struct sj_content){.fd = -1, .bytes = &text, .audience = SJ_EVERYONE},
			    SJ_CLASH_REPLACE);
}

enum symjet_result sj_collect_jit(const struct sj_collector *collector,
				  const struct sj_jit_place *place)
{
	for (enum sj_jit_file which = 0; which < SJ_JIT_FILES; which++) {
		SJ_AUTO_CLOSE int fd = -1;
		struct stat status;
		char path[SJ_PATH_MAX];
		enum symjet_result result = sj_jit_open(place, which, &fd, &status);
		sj_jit_collected_path(place, which, path);
		if (sj_is_passing(result))
			return result;
		if (result == SYMJET_OK) {
			SJ_TRY(put(collector, path,
				   (struct sj_content){.fd = fd, .audience = SJ_EVERYONE},
				   SJ_CLASH_EXTEND));
			SJ_TRY(put_date(collector, place, which, &status));
		} else if (result != SYMJET_NOT_FOUND) {
			sj_collect_nothing(collector, path, SYMJET_NO_FILE, symjet_last_error());
			char mark[SJ_PATH_MAX];
			// A recording shows two programs with one pid only if one begins or ends in
			// it.
			if (which == SJ_PERF_MAP && (place->owner.began || place->owner.ended))
				SJ_TRY(put_mark(collector, sj_jit_missing_mark(place, mark), path));
		}
	}
	return SYMJET_OK;
}

enum symjet_result sj_collect_secret(const struct sj_collector *collector, const char *symfs,
				     const char *source, const char *path,
				     enum sj_on_clash on_clash)
{
	SJ_AUTO_CLOSE int fd = -1;
	struct stat status;
	const char *inside = sj_path_under(symfs, source);
	SJ_TRY(sj_open_regular(inside ? symfs : NULL, inside ? inside : source, &fd, &status));
	return put(collector, path,
		   (struct sj_content){fd, NULL, SJ_OWNER_ALONE, sj_file_stamp(&status)}, on_clash);
}
