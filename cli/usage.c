#include "cli/usage.h"

#include "cli/messages.h"

static size_t count_standard(const path_list *paths)
{
	size_t count = 0;
	SJ_EACH (path, paths)
		count += !*path;
	return count;
}

static void check_report(const struct options *options)
{
	const struct symjet_report *report = &options->report;
	if (options->format != TOP &&
	    (*report->keys || options->has_limit || report->callers_of || report->callees_of ||
	     report->options & (SYMJET_REPORT_BY_TOTAL | SYMJET_REPORT_FULL_NAMES)))
		usage_error("--by, --sort, --limit, --callers, --callees and --full-names go with "
			    "--format top");
	bool counts_inlined = options_have_key(options, SYMJET_KEY_FUNCTION) ||
			      options_have_key(options, SYMJET_KEY_LINE);
	if (options->format == TOP && options->has_inlines && options->inlines != counts_inlined)
		usage_error("a table counts inlined functions if --by has function or line, and "
			    "only then");
	if (options->baselines.count && options->format == PPROF)
		usage_error(
			"a pprof profile holds no comparison; write two, and give pprof one with "
			"-diff_base");
	if (report->options & SYMJET_REPORT_NORMALIZE && !options->baselines.count)
		usage_error("--normalize needs --baseline");
	size_t of_inputs =
		options->inputs.count ? count_standard(&options->inputs) : !options->input;
	if (of_inputs + count_standard(&options->baselines) > 1)
		usage_error("standard input can be only one of the inputs");
}

void check_usage(const struct options *options)
{
	enum verb verb = options->verb;
	bool has_maps =
		options->maps.count || options->pids.count || options_name_a_kernel(options);
	bool by_build_id = options->input_format == INPUT_BUILD_ID;
	if (verb == CONVERT && (!options->has_from || !options->has_to))
		usage_error("convert needs --from and --to");
	if (verb == CONVERT && options->from != SYMJET_SPACE_RUNTIME && !options->elf &&
	    !options->kernel.vmlinux && !by_build_id)
		usage_error("--from %s needs --dso, to say which file the addresses are in",
			    space_names[options->from]);
	if (verb == CHECK_KERNEL &&
	    (!options->kernel.vmlinux || !options->kernel.kallsyms || options->input))
		usage_error("check-kernel needs --vmlinux and --kallsyms, and nothing else");
	if (verb == INFO && !options->inputs.count && !options->input && isatty(STDIN_FILENO))
		usage_error("info needs a file");
	if (verb == COLLECT && !options->output)
		usage_error("collect needs -o DIRECTORY");
	if (verb == INDEX && (!options->output || !options->inputs.count))
		usage_error("index needs -o DIRECTORY, and files or folders to index");
	if (verb != CONVERT && verb != COLLECT && verb != SYMBOLIZE && options->elf && has_maps)
		usage_error("with --elf, addresses are that file's own, so maps and kernels cannot "
			    "apply");
	if (by_build_id && (options->elf || has_maps))
		usage_error("build-id input names its own files, so --elf, maps and kernels cannot "
			    "apply");
	if (by_build_id && !options->has_from)
		usage_error("build-id input needs --from, since a wrong guess gives wrong names: "
			    "--from objdump for the fields lookup and objdump, or for addresses as "
			    "nm prints them; --from offset for file offsets");
	if (verb != CONVERT && options->has_from &&
	    (options->from == SYMJET_SPACE_RUNTIME) == (options->elf || by_build_id))
		usage_error("--from offset and --from objdump go with --elf or build-id input, and "
			    "--from runtime with neither");
	if (verb == REPORT)
		check_report(options);
	if (options->format == BINARY && options->inlines)
		usage_error("--format binary holds neither lines nor inlined functions; use tsv or "
			    "jsonl");
	if (options->format == BINARY && options->memory_budget)
		usage_error("--format binary keeps all names for its end, so --memory-budget "
			    "cannot apply");
	if ((options->format == BINARY || options->format == PERF_SCRIPT) &&
	    (options->field_count || options->header))
		usage_error("that --format has a fixed layout, without --fields or --header");
}
