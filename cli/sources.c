#include "cli/sources.h"

#include <limits.h>
#include <stdio.h>

#include "cli/downloads.h"
#include "cli/output.h"

static enum symjet_result check_file(const char *path, const char *output)
{
	struct stat status;
	if (access(path, R_OK) || stat(path, &status))
		return sj_fail_errno(errno, path);
	return output_would_replace(output, &status)
		       ? sj_fail(SYMJET_INVALID, "-o %s would replace %s", output, path)
		       : SYMJET_OK;
}

enum symjet_result sources_check_files(const struct options *options)
{
	const struct symjet_kernel *kernel = &options->kernel;
	// `convert` may name a process's file, which need not be here.
	bool is_path = options->verb != CONVERT || (options->elf && !access(options->elf, R_OK));
	const char *paths[] = {kernel->kallsyms, kernel->vmlinux, kernel->modules,
			       kernel->module_sections, is_path ? options->elf : NULL};
	for (size_t i = 0; i < SJ_COUNT(paths); i++)
		if (paths[i])
			SJ_TRY(check_file(paths[i], options->output));
	SJ_EACH (maps, &options->maps)
		SJ_TRY(check_file(maps->path, options->output));
	// Fail now, rather than after the first of several inputs has been read.
	for (size_t i = 0; options->verb == REPORT && i < options->inputs.count; i++)
		if (options->inputs.at[i] && access(options->inputs.at[i], R_OK))
			return sj_fail_errno(errno, options->inputs.at[i]);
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
		.memory_budget = options->memory_budget,
		.threads = options->threads,
		.search = options->search,
		.debuginfod = downloads_settings(options),
	};
	return symjet_engine_create(&settings, engine);
}

enum symjet_result sources_init(struct sources *sources, const struct options *options)
{
	*sources = (struct sources){0};
	SJ_TRY(sources_check_files(options));
	SJ_TRY(sources_create_engine(options, &sources->engine));
	return live_init(&sources->live, sources->engine, options->pids.at, options->pids.count);
}

void sources_deinit(struct sources *sources)
{
	live_deinit(&sources->live);
	sj_map_deinit(&sources->known_pids);
	symjet_recording_close(sources->recording);
	symjet_engine_destroy(sources->engine);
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

static enum symjet_result open_recording(struct sources *sources, const struct options *options,
					 const struct input *input)
{
	if (options->verb == CONVERT || options->elf || options->maps.count)
		return sj_fail(SYMJET_INVALID,
			       "%s is a recording, which has its own maps; it goes with neither "
			       "convert, --elf nor --maps",
			       input->name);
	struct symjet_recording_options settings = {
		.size = sizeof settings,
		.name = input->name,
		.prefix = input->prefix,
		.prefix_size = input->prefix_size,
		.kernel = &options->kernel,
		.fd = input->fd,
	};
	return symjet_recording_open(sources->engine, &settings, &sources->recording);
}

static enum symjet_result add_processes(struct sources *sources, const struct options *options)
{
	SJ_EACH (maps, &options->maps) {
		SJ_TRY(symjet_add_maps(sources->engine, maps->pid, 0, maps->path));
		SJ_TRY_ALLOC(sj_map_set(&sources->known_pids, sources->default_pid = maps->pid, 1));
	}
	SJ_TRY(live_start(&sources->live));
	SJ_EACH (pid, &options->pids)
		SJ_TRY_ALLOC(sj_map_set(&sources->known_pids, sources->default_pid = *pid, 1));
	sources->has_fallback = sj_map_get(&sources->known_pids, NO_PID);
	if (sources->known_pids.count > 1)
		sources->default_pid = NO_PID;
	return SYMJET_OK;
}

// The running kernel is only a default. If it cannot be read, its addresses miss, but the run goes
// on.
static enum symjet_result add_kernel(struct sources *sources, const struct options *options)
{
	if (options_name_a_kernel(options))
		return symjet_add_kernel(sources->engine, &options->kernel);
	if (options->kernel.has_slide)
		return sj_fail(SYMJET_INVALID, "--kaslr-offset needs --vmlinux or --kallsyms");
	if (!options->pids.count &&
	    (options->maps.count || options->elf || options->input_format == INPUT_BUILD_ID))
		return SYMJET_OK;
	char path[PATH_MAX];
	snprintf(path, sizeof path, "%s/proc/kallsyms",
		 options->symfs && !options->pids.count ? options->symfs : "");
	enum symjet_result result = symjet_add_kernel(
		sources->engine,
		&(struct symjet_kernel){.size = sizeof(struct symjet_kernel), .kallsyms = path});
	if (result != SYMJET_OK)
		snprintf(sources->kernel_note, sizeof sources->kernel_note, "%s",
			 symjet_last_error());
	return sj_is_passing(result) ? result : SYMJET_OK;
}

static enum symjet_result find_mapped(struct sources *sources, const char *path)
{
	SJ_TRY(symjet_dso_find(sources->engine, sources->default_pid, 0, path, &sources->dso));
	sources->mapped_path = path;
	return SYMJET_OK;
}

enum symjet_result sources_add(struct sources *sources, const struct options *options,
			       const struct input *input)
{
	if (input->format == INPUT_PERF)
		return open_recording(sources, options, input);
	if (input->format == INPUT_PPROF) // its maps come once it has been read
		return options->elf ? sources_open_elf(sources->engine, options->elf, false,
						       &sources->dso)
				    : SYMJET_OK;
	if (options_filter_samples(options) || options->format == PERF_SCRIPT ||
	    options_have_key(options, SYMJET_KEY_COMM) || options_have_key(options, SYMJET_KEY_TID))
		return sj_fail(
			SYMJET_INVALID,
			"%s is no perf.data recording, which --comm, --tid, --event, --time, "
			"--by comm, --by tid and --format perf-script need",
			input->name);
	SJ_TRY(add_processes(sources, options));
	SJ_TRY(add_kernel(sources, options));
	// A regular file was written before the run, so later maps would suit it no better.
	sources->follows_processes = options->pids.count && !input->size;
	bool has_maps = sources->known_pids.count || options_name_a_kernel(options);
	if (options->verb == CONVERT && options->from != SYMJET_SPACE_RUNTIME &&
	    input->format != INPUT_BUILD_ID && has_maps) {
		// Only a conversion to runtime addresses needs the file to be mapped.
		enum symjet_result result =
			find_mapped(sources, options->elf ? options->elf : "[kernel.kallsyms]");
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
		return find_mapped(sources, options->elf);
	return options->elf ? sources_open_elf(sources->engine, options->elf,
					       options->verb != CONVERT, &sources->dso)
			    : SYMJET_OK;
}

enum symjet_result sources_view(struct sources *sources, const struct input *input, size_t size,
				struct view *view)
{
	*view = (struct view){0};
	if (sources->follows_processes)
		SJ_TRY(live_refresh(&sources->live, input, size, &view->time, &view->is_new));
	// The path may now name another file. If the path is no longer mapped, the last DSO stays.
	if (view->is_new && sources->mapped_path) {
		enum symjet_result result = find_mapped(sources, sources->mapped_path);
		if (result != SYMJET_NOT_FOUND)
			SJ_TRY(result);
	}
	view->dso = sources->dso;
	return SYMJET_OK;
}

enum symjet_result sources_retire_before(struct sources *sources, const struct view *view)
{
	return view->is_new ? symjet_retire(sources->engine, view->time) : SYMJET_OK;
}
