#include "cli/sources.h"

#include <limits.h>
#include <stdio.h>

enum symjet_result sources_check_files(const struct options *options)
{
	const struct symjet_kernel *kernel = &options->kernel;
	const char *paths[] = {kernel->kallsyms, kernel->vmlinux, kernel->modules,
			       kernel->module_sections,
			       options->verb == CONVERT ? NULL : options->elf};
	for (size_t i = 0; i < SJ_COUNT(paths); i++)
		if (paths[i] && access(paths[i], R_OK))
			return sj_fail_errno(errno, paths[i]);
	SJ_EACH (maps, &options->maps)
		if (access(maps->path, R_OK))
			return sj_fail_errno(errno, maps->path);
	return SYMJET_OK;
}

enum symjet_result sources_create_engine(const struct options *options,
					 struct symjet_engine **engine)
{
	struct symjet_options settings = {
		.size = sizeof settings,
		.symfs = options->symfs,
		.debug_dirs = options->debug_dirs.at,
		.buildid_dir = options->buildid_dir,
		.vdsos = options->vdsos.at,
		.threads = options->threads,
		.search = options->search,
	};
	return symjet_engine_create(&settings, engine);
}

enum symjet_result sources_open_elf(struct symjet_engine *engine, const char *path,
				    bool with_symbols, uint32_t *dso)
{
	struct symjet_dso_info info = {.size = sizeof info};
	SJ_TRY(symjet_dso_open(engine, path, NULL, dso));
	if (with_symbols)
		SJ_TRY(symjet_preload(engine, dso, 1));
	SJ_TRY(symjet_dso_info(engine, *dso, &info));
	if (!info.status)
		return SYMJET_OK;
	return strchr(info.problem, '/') ? sj_fail(SYMJET_BAD_DATA, "%s", info.problem)
					 : sj_fail(SYMJET_BAD_DATA, "%s: %s", path, info.problem);
}

static enum symjet_result open_recording(struct job *job)
{
	const struct options *options = job->options;
	if (options->verb == CONVERT || options->elf || options->maps.count)
		return sj_fail(SYMJET_INVALID,
			       "%s is a recording, which has its own maps; it goes with neither "
			       "convert, --elf nor --maps",
			       job->input.name);
	struct symjet_recording_options settings = {
		.size = sizeof settings,
		.name = job->input.name,
		.prefix = job->input.prefix,
		.prefix_size = job->input.prefix_size,
		.kernel = &options->kernel,
		.fd = job->input.fd,
	};
	return symjet_recording_open(job->engine, &settings, &job->recording);
}

static enum symjet_result add_processes(struct job *job)
{
	const struct options *options = job->options;
	SJ_EACH (maps, &options->maps) {
		SJ_TRY(symjet_add_maps(job->engine, maps->pid, 0, maps->path));
		SJ_TRY_ALLOC(sj_map_set(&job->known_pids, job->default_pid = maps->pid, 1));
	}
	SJ_EACH (pid, &options->pids) {
		SJ_TRY(symjet_add_process(job->engine, *pid, 0));
		SJ_TRY_ALLOC(sj_map_set(&job->known_pids, job->default_pid = *pid, 1));
	}
	job->has_fallback = sj_map_get(&job->known_pids, NO_PID);
	if (job->known_pids.count > 1)
		job->default_pid = NO_PID;
	return SYMJET_OK;
}

// The running kernel is only a default, so its being hidden costs misses and no more.
static enum symjet_result add_kernel(struct job *job)
{
	const struct options *options = job->options;
	if (options_name_a_kernel(options))
		return symjet_add_kernel(job->engine, &options->kernel);
	if (options->kernel.has_slide)
		return sj_fail(SYMJET_INVALID, "--kaslr-offset needs --vmlinux or --kallsyms");
	if (!options->pids.count &&
	    (options->maps.count || options->elf || options->input_format == INPUT_BUILD_ID))
		return SYMJET_OK;
	char path[PATH_MAX];
	snprintf(path, sizeof path, "%s/proc/kallsyms",
		 options->symfs && !options->pids.count ? options->symfs : "");
	enum symjet_result result = symjet_add_kernel(
		job->engine,
		&(struct symjet_kernel){.size = sizeof(struct symjet_kernel), .kallsyms = path});
	if (result != SYMJET_OK)
		snprintf(job->kernel_note, sizeof job->kernel_note, "%s", symjet_last_error());
	return sj_is_passing(result) ? result : SYMJET_OK;
}

enum symjet_result sources_add(struct job *job)
{
	const struct options *options = job->options;
	if (job->input.format == INPUT_PERF)
		return open_recording(job);
	if (options_filter_samples(options) || options->format == PERF_SCRIPT ||
	    options->grouping == BY_COMM)
		return sj_fail(SYMJET_INVALID,
			       "%s is no perf.data recording, which --comm, --event, --time, --by "
			       "comm and --format perf-script need",
			       job->input.name);
	SJ_TRY(add_processes(job));
	SJ_TRY(add_kernel(job));
	bool has_maps = job->known_pids.count || options_name_a_kernel(options);
	if (options->verb == CONVERT && options->from != SYMJET_SPACE_RUNTIME &&
	    job->input.format != INPUT_BUILD_ID && has_maps) {
		// Only the way to runtime needs the file to be mapped.
		enum symjet_result result = symjet_dso_find(
			job->engine, job->default_pid, 0,
			options->elf ? options->elf : "[kernel.kallsyms]", &job->dso);
		if (result != SYMJET_NOT_FOUND || options->to == SYMJET_SPACE_RUNTIME)
			return result;
	}
	if (options->verb == CONVERT && !has_maps && options->elf &&
	    (options->from == SYMJET_SPACE_RUNTIME) != (options->to == SYMJET_SPACE_RUNTIME))
		return sj_fail(SYMJET_INVALID,
			       "runtime addresses need --maps, --pid or a kernel, to say where %s "
			       "was loaded",
			       options->elf);
	if (options->verb == CONVERT && options->from == SYMJET_SPACE_RUNTIME && options->elf &&
	    has_maps)
		return symjet_dso_find(job->engine, job->default_pid, 0, options->elf, &job->dso);
	return options->elf ? sources_open_elf(job->engine, options->elf, options->verb != CONVERT,
					       &job->dso)
			    : SYMJET_OK;
}
