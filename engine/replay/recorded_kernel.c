#include "engine/replay/recorded_kernel.h"

#include <stdio.h>
#include <sys/utsname.h>

#include "base/build_id.h"
#include "base/text.h"
#include "io/file.h"
#include "io/linux/host.h"

struct search {
	struct sj_recorded_kernel *recorded;
	const struct sj_search_paths *paths;
	bool has_own_kallsyms; // from the files, not from this machine
	char problem[SJ_PROBLEM_MAX];
	char path[SJ_PATH_MAX];
};

bool sj_is_recorded_here(const struct sj_perf_meta *meta)
{
	struct utsname host;
	return !uname(&host) && !strcmp(host.nodename, meta->host_name) &&
	       !strcmp(host.release, meta->release);
}

enum symjet_result sj_recorded_kernel_add(struct sj_recorded_kernel *recorded,
					  const struct sj_perf_meta *meta,
					  const struct sj_perf_change *map)
{
	struct sj_kernel *kernel = &recorded->kernel;
	struct sj_text name = sj_text_of(map->name);
	if (sj_text_take(&name, SJ_KERNEL_NAME)) {
		snprintf(recorded->reference, sizeof recorded->reference, "%s", name.at);
		kernel->reference = recorded->reference;
		kernel->reference_addr = *recorded->reference ? map->pgoff : 0;
		kernel->start = map->start ? map->start : map->pgoff;
		kernel->length = map->length;
		recorded->id = map->build_id;
		return SYMJET_OK;
	}
	if (!map->start || !map->length || (*map->name != '[' && !sj_is_module_file(map->name)))
		return SYMJET_OK;
	const struct sj_perf_build_id *listed = sj_perf_build_id_of(meta, map->name);
	return sj_modules_add(&kernel->modules, map->name, map->start, map->length,
			      listed && !map->build_id.length ? &listed->id : &map->build_id);
}

static bool has_symbols(const struct sj_kernel *kernel)
{
	return kernel->vmlinux || kernel->kallsyms.symbols.count;
}

// A file that nobody asked for costs only a line in the summary if it is unusable.
static enum symjet_result tolerate(struct search *search, enum symjet_result result)
{
	struct sj_kernel *kernel = &search->recorded->kernel;
	if (result == SYMJET_OK || sj_is_passing(result))
		return result;
	if (result != SYMJET_NOT_FOUND)
		snprintf(search->problem, sizeof search->problem, "%.*s", SJ_PROBLEM_MAX - 1,
			 symjet_last_error());
	sj_kallsyms_deinit(&kernel->kallsyms);
	sj_elf_close(&kernel->vmlinux);
	kernel->vmlinux_symbols.count = 0;
	return SYMJET_OK;
}

static enum symjet_result try_kallsyms(struct search *search, const char *root, const char *path)
{
	struct sj_kernel *kernel = &search->recorded->kernel;
	struct stat status;
	if (has_symbols(kernel) || (!root && (stat(path, &status) || !S_ISREG(status.st_mode))))
		return SYMJET_OK;
	return tolerate(search, sj_kallsyms_read(root, path, &kernel->kallsyms));
}

static enum symjet_result check_vmlinux(const struct sj_recorded_kernel *recorded,
					const struct sj_elf *vmlinux)
{
	char hex[SJ_BUILD_ID_HEX];
	if (!recorded->id.length || sj_build_id_matches(&recorded->id, &vmlinux->header.build_id))
		return SYMJET_OK;
	return sj_fail(SYMJET_BAD_DATA, "%s: another build than the recorded kernel, which is %s",
		       vmlinux->name, symjet_build_id_format(&recorded->id, hex));
}

static enum symjet_result try_vmlinux(struct search *search, const char *root, const char *path)
{
	struct sj_kernel *kernel = &search->recorded->kernel;
	// A symfs that has both is meant to give what both give together.
	if (kernel->vmlinux ||
	    (has_symbols(kernel) && !(root && search->paths->symfs && search->has_own_kallsyms)))
		return SYMJET_OK;
	SJ_AUTO(sj_elf_close) struct sj_elf *elf = NULL;
	enum symjet_result result = sj_elf_open(root, path, &elf);
	result = result ? result : check_vmlinux(search->recorded, elf);
	if (result != SYMJET_OK && !sj_is_passing(result) && has_symbols(kernel))
		return SYMJET_OK;
	return tolerate(search, result ? result : sj_kernel_use_vmlinux(kernel, &elf));
}

// Without a build-id, only the same boot is surely the same build.
static enum symjet_result try_host(struct search *search, const struct sj_perf_meta *meta,
				   bool needs_symbols)
{
	struct sj_recorded_kernel *recorded = search->recorded;
	struct sj_kernel *kernel = &recorded->kernel;
	struct symjet_build_id host;
	SJ_TRY(sj_host_kernel_id(&host));
	if (recorded->id.length && host.length) {
		recorded->is_host = sj_build_id_matches(&recorded->id, &host);
		return recorded->is_host && needs_symbols
			       ? try_kallsyms(search, NULL, "/proc/kallsyms")
			       : SYMJET_OK;
	}
	recorded->is_host = sj_is_recorded_here(meta);
	if (!recorded->is_host || !kernel->reference_addr)
		return SYMJET_OK;
	SJ_AUTO(sj_kallsyms_deinit) struct sj_kallsyms running = {0};
	enum symjet_result result = sj_kallsyms_read(NULL, "/proc/kallsyms", &running);
	recorded->is_host = !result && sj_kernel_symbol(&running.symbols, kernel->reference) ==
					       kernel->reference_addr;
	if (recorded->is_host && needs_symbols) {
		kernel->kallsyms = running;
		running = (struct sj_kallsyms){0};
	}
	return needs_symbols || sj_is_passing(result) ? tolerate(search, result) : SYMJET_OK;
}

static enum symjet_result try_files(struct search *search, const char *release)
{
	const struct sj_search_paths *paths = search->paths;
	const struct symjet_build_id *id = &search->recorded->id;
	const char *root;
	// collect keeps one kallsyms for each boot, since modules move.
	bool had_symbols = has_symbols(&search->recorded->kernel);
	char of_boot[64];
	snprintf(of_boot, sizeof of_boot, SJ_BOOT_KALLSYMS,
		 (uintmax_t)search->recorded->kernel.reference_addr);
	for (size_t i = 0;
	     sj_build_id_place(paths, id, of_boot, "kallsyms", i, &root, search->path); i++)
		SJ_TRY(try_kallsyms(search, root, search->path));
	if (paths->symfs && strcmp(paths->symfs, "/") != 0)
		SJ_TRY(try_kallsyms(search, paths->symfs, "/proc/kallsyms"));
	search->has_own_kallsyms = !had_symbols;
	for (int debug = 1; debug >= 0; debug--)
		for (size_t i = 0;
		     sj_build_id_place(paths, id, debug ? ".debug" : "", debug ? "debug" : "elf", i,
				       &root, search->path);
		     i++)
			SJ_TRY(try_vmlinux(search, root, search->path));
	if (!*release || (!id->length && !paths->symfs))
		return SYMJET_OK;
	SJ_TRY(try_vmlinux(search, paths->symfs,
			   sj_path(search->path, "/usr/lib/debug/boot/vmlinux-%s", release)));
	SJ_TRY(try_vmlinux(
		search, paths->symfs,
		sj_path(search->path, "/usr/lib/debug/lib/modules/%s/vmlinux", release)));
	SJ_TRY(try_vmlinux(search, paths->symfs,
			   sj_path(search->path, "/boot/vmlinux-%s", release)));
	return try_vmlinux(search, paths->symfs,
			   sj_path(search->path, "/lib/modules/%s/build/vmlinux", release));
}

static enum symjet_result settle(struct search *search, struct symjet_engine *engine,
				 const struct sj_perf_meta *meta)
{
	struct sj_recorded_kernel *recorded = search->recorded;
	struct sj_kernel *kernel = &recorded->kernel;
	bool is_given = has_symbols(kernel), is_sampled = false;
	SJ_EACH (event, &meta->event_types)
		is_sampled |= (*event)->sees_kernel;
	if (!recorded->id.length)
		recorded->id = meta->kernel_id;
	kernel->release = meta->release;
	kernel->problem = search->problem;
	kernel->build_id = recorded->id;
	if (kernel->vmlinux)
		SJ_TRY(check_vmlinux(recorded, kernel->vmlinux));

	bool searches = !is_given && is_sampled && (kernel->reference_addr || kernel->has_slide);
	snprintf(search->problem, sizeof search->problem, "%s",
		 searches ? "the recorded kernel is not shown to be the one running here"
			  : "the recording does not say where the kernel was");
	SJ_TRY(try_host(search, meta, searches));
	if (searches)
		SJ_TRY(try_files(search, meta->release));
	kernel->is_foreign = !search->paths->symfs && !recorded->is_host;
	enum symjet_result result = sj_kernel_install(engine, kernel);
	if (result == SYMJET_OK || is_given)
		return result;
	SJ_TRY(tolerate(search, result));
	return sj_kernel_install(engine, kernel);
}

enum symjet_result sj_recorded_kernel_settle(struct sj_recorded_kernel *recorded,
					     struct symjet_engine *engine,
					     const struct sj_perf_meta *meta)
{
	struct search search = {.recorded = recorded, .paths = &engine->paths};
	enum symjet_result result = settle(&search, engine, meta);
	recorded->is_settled = true;
	sj_kernel_deinit(&recorded->kernel);
	recorded->kernel = (struct sj_kernel){0};
	return result;
}
