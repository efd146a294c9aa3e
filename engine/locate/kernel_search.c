// Candidates are tried in a fixed order. The search goes on past a candidate that the recording
// contradicts. It also goes on past a kallsyms of another boot, which cannot name modules.
#include "engine/locate/kernel_search.h"

#include <stdio.h>
#include <sys/utsname.h>

#include "base/build_id.h"
#include "engine/locate/kernel_compare.h"
#include "engine/locate/kernel_slide.h"
#include "engine/locate/kernel_store.h"
#include "engine/locate/module_places.h"
#include "engine/locate/suppliers.h"
#include "io/linux/host.h"
#include "io/stored/head.h"

struct search {
	const struct sj_search_paths *paths;
	const struct sj_kernel_evidence *evidence;
	struct sj_kernel_files *files;
	struct sj_kernel_findings *findings;
	bool wants_symbols;
	// Of the kallsyms in `files`.
	bool is_same_boot, is_running;
	char path[SJ_PATH_MAX];
};

bool sj_is_this_host(const char *host_name, const char *release)
{
	struct utsname host;
	return !uname(&host) && !strcmp(host.nodename, host_name) && !strcmp(host.release, release);
}

// A file that nobody asked for costs only a line in the summary if it is unusable.
static enum symjet_result tolerate(struct search *search, enum symjet_result result)
{
	if (result != SYMJET_OK && result != SYMJET_NOT_FOUND)
		snprintf(search->findings->problem, SJ_PROBLEM_MAX, "%.*s", SJ_PROBLEM_MAX - 1,
			 symjet_last_error());
	return sj_is_passing(result) ? result : SYMJET_OK;
}

// If the recording places the kernel, candidates are judged by the recording alone. A given slide
// that differs is then refused, rather than every file.
static const uint64_t *slide_to_judge_by(const struct search *search)
{
	const struct sj_kernel_files *files = search->files;
	return files->has_slide && !*search->evidence->reference ? &files->slide : NULL;
}

// Takes over a kallsyms that fits the recording, unless the one at hand is as good.
static enum symjet_result offer_kallsyms(struct search *search, struct sj_kallsyms *kallsyms,
					 uint64_t shift)
{
	bool is_same_boot;
	SJ_TRY(sj_kallsyms_is_same_boot(kallsyms, shift, &search->evidence->modules.list,
					&is_same_boot));
	if (search->files->kallsyms.symbols.count && !is_same_boot)
		return SYMJET_OK;
	sj_kallsyms_deinit(&search->files->kallsyms);
	search->files->kallsyms = *kallsyms;
	*kallsyms = (struct sj_kallsyms){0};
	search->is_same_boot = is_same_boot;
	search->is_running = sj_kernel_files_are_running(search->files);
	return SYMJET_OK;
}

static enum symjet_result use_kallsyms(struct search *search, const char *root, const char *path)
{
	SJ_AUTO(sj_kallsyms_deinit) struct sj_kallsyms kallsyms = {0};
	uint64_t shift;
	SJ_TRY(sj_kallsyms_read(root, path, &kallsyms));
	SJ_TRY(sj_kallsyms_shift(&kallsyms, search->evidence, slide_to_judge_by(search), &shift));
	return offer_kallsyms(search, &kallsyms, shift);
}

static enum symjet_result try_kallsyms(struct search *search, const char *root, const char *path)
{
	struct stat status;
	if (search->is_same_boot || (!root && (stat(path, &status) || !S_ISREG(status.st_mode))))
		return SYMJET_OK;
	return tolerate(search, use_kallsyms(search, root, path));
}

// Takes over what was opened.
static enum symjet_result use_vmlinux(struct search *search, struct sj_elf *opened)
{
	struct sj_kernel_files *files = search->files;
	SJ_AUTO(sj_elf_close) struct sj_elf *elf = opened;
	SJ_AUTO(sj_vmlinux_deinit) struct sj_vmlinux vmlinux = {0};
	SJ_TRY(sj_vmlinux_check_build(elf, search->evidence));
	SJ_TRY(sj_vmlinux_read(&elf, &vmlinux));
	uint64_t slide = 0;
	enum symjet_result compared =
		files->kallsyms.symbols.count
			? sj_kernel_compare(&vmlinux, &files->kallsyms, &slide)
			: SYMJET_OK;
	// Where the two differ, a build-id shows that kallsyms is the wrong one.
	if (sj_is_passing(compared) || !search->evidence->build_id.length)
		SJ_TRY(compared);
	SJ_TRY(sj_vmlinux_slide(&vmlinux, search->evidence, slide_to_judge_by(search), &slide));
	if (compared != SYMJET_OK)
		sj_kallsyms_deinit(&files->kallsyms);
	files->vmlinux = vmlinux;
	vmlinux = (struct sj_vmlinux){0};
	return SYMJET_OK;
}

static enum symjet_result try_vmlinux(struct search *search, const char *root, const char *path)
{
	// A symfs that has both files is meant to give what both give together.
	bool goes_with_kallsyms = root && search->paths->symfs && !search->is_running;
	if (search->files->vmlinux.elf ||
	    (search->files->kallsyms.symbols.count && !goes_with_kallsyms))
		return SYMJET_OK;
	struct sj_elf *elf = NULL;
	enum symjet_result opened = sj_elf_open(root, path, &elf);
	return tolerate(search, opened ? opened : use_vmlinux(search, elf));
}

static bool has_symbols(const struct search *search)
{
	return search->files->vmlinux.elf || search->files->kallsyms.symbols.count;
}

static enum symjet_result try_callers(struct search *search, enum symjet_result opened,
				      struct sj_elf *elf)
{
	SJ_TRY(tolerate(search, opened ? opened : use_vmlinux(search, elf)));
	search->files->vmlinux.is_supplied = search->files->vmlinux.elf;
	return SYMJET_OK;
}

// A kernel is planned once, so a file that would come later counts as missing.
static enum symjet_result ask_for_vmlinux(struct search *search)
{
	const struct sj_stores *stores = search->paths->stores;
	const struct symjet_build_id *id = &search->evidence->build_id;
	for (enum sj_sort sort = 0; id->length && sort < SJ_SORTS && !has_symbols(search); sort++) {
		struct sj_elf *elf = NULL;
		enum symjet_result opened =
			sj_dossiers_open(stores->dossiers, id, sort, true, &elf);
		SJ_TRY(try_callers(search, opened, elf));
	}
	for (int debug = 1; id->length && stores->supply && debug >= 0 && !has_symbols(search);
	     debug--) {
		struct sj_elf *elf = NULL;
		enum sj_deferral deferral = SJ_NOT_DEFERRED;
		enum symjet_result opened = sj_ask_supply(stores, "", id, debug, &deferral, &elf);
		SJ_TRY(try_callers(search, opened, elf));
	}
	return SYMJET_OK;
}

static enum symjet_result download_vmlinux(struct search *search)
{
	struct sj_downloads *downloads = search->paths->stores->downloads;
	struct symjet_build_id id = sj_build_id_unpadded(&search->evidence->build_id);
	if (!downloads || !id.length || has_symbols(search))
		return SYMJET_OK;
	struct sj_elf *elf = NULL;
	enum symjet_result opened = sj_download(downloads, &id, true, "vmlinux", &elf);
	return tolerate(search, opened ? opened : use_vmlinux(search, elf));
}

// Without a build-id, only the same boot is surely the same build.
static enum symjet_result use_host_if_same_boot(struct search *search)
{
	SJ_AUTO(sj_kallsyms_deinit) struct sj_kallsyms running = {0};
	uint64_t shift;
	SJ_TRY(sj_kallsyms_read(NULL, SJ_RUNNING_KALLSYMS, &running));
	SJ_TRY(sj_kallsyms_shift(&running, search->evidence, NULL, &shift));
	search->findings->is_host = !shift;
	return !shift && search->wants_symbols ? offer_kallsyms(search, &running, 0) : SYMJET_OK;
}

static enum symjet_result try_host(struct search *search)
{
	const struct sj_kernel_evidence *evidence = search->evidence;
	struct symjet_build_id host;
	SJ_TRY(sj_host_kernel_id(&host));
	if (evidence->build_id.length && host.length) {
		search->findings->is_host = sj_build_id_matches(&evidence->build_id, &host);
		return search->findings->is_host && search->wants_symbols
			       ? try_kallsyms(search, NULL, SJ_RUNNING_KALLSYMS)
			       : SYMJET_OK;
	}
	return evidence->reference_addr && sj_is_this_host(evidence->host_name, evidence->release)
		       ? tolerate(search, use_host_if_same_boot(search))
		       : SYMJET_OK;
}

static enum symjet_result find_kallsyms_by_id(struct search *search)
{
	const struct sj_search_paths *paths = search->paths;
	const char *root;
	char suffix[SJ_BOOT_SUFFIX_MAX];
	sj_boot_suffix(search->evidence, suffix);
	for (size_t i = 0; sj_build_id_place(paths, &search->evidence->build_id, suffix, "kallsyms",
					     i, &root, search->path);
	     i++)
		SJ_TRY(try_kallsyms(search, root, search->path));
	return SYMJET_OK;
}

static enum symjet_result find_kallsyms(struct search *search)
{
	const struct sj_search_paths *paths = search->paths;
	SJ_TRY(find_kallsyms_by_id(search));
	return paths->symfs && strcmp(paths->symfs, "/") != 0
		       ? try_kallsyms(search, paths->symfs, "/proc/kallsyms")
		       : SYMJET_OK;
}

static enum symjet_result find_vmlinux(struct search *search)
{
	const struct sj_search_paths *paths = search->paths;
	const struct symjet_build_id *id = &search->evidence->build_id;
	const char *root, *release = search->evidence->release;
	for (size_t i = 0;
	     sj_build_id_place(paths, id, SJ_STORED_SUFFIX, "symjet", i, &root, search->path); i++)
		SJ_TRY(try_vmlinux(search, root, search->path));
	for (size_t i = 0; sj_build_id_place(paths, id, ".debug", "debug", i, &root, search->path);
	     i++)
		SJ_TRY(try_vmlinux(search, root, search->path));
	for (size_t i = 0; sj_build_id_place(paths, id, "", "elf", i, &root, search->path); i++)
		SJ_TRY(try_vmlinux(search, root, search->path));
	// A release is no proof of a build. It takes a build-id, or a symfs to vouch for the file.
	if (!*release || (!id->length && !paths->symfs))
		return SYMJET_OK;
	for (size_t i = 0; sj_vmlinux_place(release, i, search->path); i++)
		SJ_TRY(try_vmlinux(search, paths->symfs, search->path));
	return SYMJET_OK;
}

// Finds a kallsyms or a vmlinux that the recorded build-id vouches for. /proc/kallsyms is slow to
// read, so it is tried only if the end of the recorded map could not check the build.
static enum symjet_result find_proven(const struct search *outer, struct sj_kernel_files *proven)
{
	struct sj_kernel_findings findings;
	struct search search = {.paths = outer->paths,
				.evidence = outer->evidence,
				.files = proven,
				.findings = &findings};
	SJ_TRY(find_kallsyms_by_id(&search));
	if (!proven->kallsyms.symbols.count)
		SJ_TRY(find_vmlinux(&search));
	return outer->findings->is_host && !proven->kallsyms.symbols.count &&
			       !proven->vmlinux.elf &&
			       !sj_kernel_map_ends_at_a_symbol(outer->evidence)
		       ? try_kallsyms(&search, NULL, SJ_RUNNING_KALLSYMS)
		       : SYMJET_OK;
}

static enum symjet_result check_running(const struct search *search)
{
	struct symjet_build_id host;
	SJ_TRY(sj_host_kernel_id(&host));
	return host.length && !search->findings->is_host
		       ? sj_fail(SYMJET_BAD_DATA, "the build-ids differ")
		       : SYMJET_OK;
}

static enum symjet_result compare_with_proven(const struct search *search)
{
	struct sj_kernel_files *files = search->files;
	SJ_AUTO(sj_kernel_files_deinit) struct sj_kernel_files proven = {0};
	uint64_t distance;
	SJ_TRY(find_proven(search, &proven));
	if (proven.vmlinux.elf)
		SJ_TRY(sj_kernel_compare(&proven.vmlinux, &files->kallsyms, &distance));
	else if (proven.kallsyms.symbols.count)
		SJ_TRY(sj_kallsyms_compare(&proven.kallsyms, &files->kallsyms));
	files->is_confirmed = proven.vmlinux.elf || proven.kallsyms.symbols.count;
	return SYMJET_OK;
}

// A kallsyms has no build-id, so one that was given alone is compared with a source that has the
// recorded id.
static enum symjet_result check_given(const struct search *search)
{
	const struct sj_kernel_files *files = search->files;
	if (files->vmlinux.elf || files->is_confirmed || !search->evidence->build_id.length ||
	    !search->evidence->is_sampled || !sj_kernel_start(&files->kallsyms.symbols))
		return SYMJET_OK;
	enum symjet_result result = sj_kernel_files_are_running(files)
					    ? check_running(search)
					    : compare_with_proven(search);
	return result != SYMJET_BAD_DATA
		       ? result
		       : sj_fail(result, "%s: another build than the recorded kernel: %s",
				 files->kallsyms.path, symjet_last_error());
}

enum symjet_result sj_kernel_search(const struct sj_search_paths *paths,
				    const struct sj_kernel_evidence *evidence,
				    struct sj_kernel_files *files,
				    struct sj_kernel_findings *findings)
{
	struct search search = {
		.paths = paths,
		.evidence = evidence,
		.files = files,
		.findings = findings,
		.wants_symbols = !files->are_given && evidence->is_sampled &&
				 (evidence->reference_addr || files->has_slide),
	};
	if (!files->are_given) {
		sj_kallsyms_deinit(&files->kallsyms);
		sj_vmlinux_deinit(&files->vmlinux);
	}
	findings->is_host = false;
	snprintf(findings->problem, sizeof findings->problem, "%s",
		 search.wants_symbols
			 ? "the recorded kernel is not shown to be the one running here"
			 : "the recording does not say where the kernel was");
	SJ_TRY(try_host(&search));
	if (files->are_given)
		return check_given(&search);
	if (!search.wants_symbols)
		return SYMJET_OK;
	SJ_TRY(find_kallsyms(&search));
	SJ_TRY(find_vmlinux(&search));
	SJ_TRY(ask_for_vmlinux(&search));
	return download_vmlinux(&search);
}
