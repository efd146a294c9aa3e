#include "cli/options.h"

#include <getopt.h>

#include "base/limits.h"
#include "base/text.h"
#include "cli/help.h"
#include "cli/messages.h"
#include "cli/values.h"

const char *const field_names[] = {
	"sample", "pid",    "tid",      "cpu",      "time",        "comm",    "event",   "period",
	"depth",  "addr",   "dso",      "build_id", "file_offset", "objdump", "lookup",  "symbol",
	"offset", "status", "function", "file",     "line",        "column",  "inlined", NULL};

static const char *const verbs[] = {"resolve",      "report",    "convert",
				    "check-kernel", "info",      "collect",
				    "index",        "symbolize", NULL};
const char *const space_names[] = {"runtime", "offset", "objdump", NULL};

enum key {
	KEY_ELF = 256,
	KEY_DSO,
	KEY_KALLSYMS,
	KEY_VMLINUX,
	KEY_KASLR_OFFSET,
	KEY_MODULES,
	KEY_MODULE_SECTIONS,
	KEY_MAPS,
	KEY_PID,
	KEY_VDSO,
	KEY_SYMFS,
	KEY_DEBUG_DIR,
	KEY_BUILDID_DIR,
	KEY_NO_DEBUGINFOD,
	KEY_INPUT_FORMAT,
	KEY_RADIX,
	KEY_FROM,
	KEY_TO,
	KEY_COMM,
	KEY_TID,
	KEY_EVENT,
	KEY_TIME,
	KEY_FORMAT,
	KEY_FIELDS,
	KEY_HEADER,
	KEY_INLINES,
	KEY_NO_INLINES,
	KEY_NO_DEMANGLE,
	KEY_WEIGHT,
	KEY_BY,
	KEY_SORT,
	KEY_LIMIT,
	KEY_CALLERS,
	KEY_CALLEES,
	KEY_BASELINE,
	KEY_NORMALIZE,
	KEY_FULL_NAMES,
	KEY_SEARCH,
	KEY_MEMORY_BUDGET,
	KEY_ID,
	KEY_FORCE,
};

static const struct {
	const char *name;
	int has_value, key, verbs;
} table[] = {
	{"elf", 1, KEY_ELF, SOURCES},
	{"dso", 1, KEY_DSO, 1 << CONVERT},
	{"kallsyms", 1, KEY_KALLSYMS, KERNELS},
	{"vmlinux", 1, KEY_VMLINUX, KERNELS},
	{"kaslr-offset", 1, KEY_KASLR_OFFSET, SOURCES},
	{"modules", 1, KEY_MODULES, SOURCES},
	{"module-sections", 1, KEY_MODULE_SECTIONS, SOURCES},
	{"maps", 1, KEY_MAPS, PROCESSES},
	{"pid", 1, KEY_PID, PROCESSES},
	{"vdso", 1, KEY_VDSO, SOURCES},
	{"symfs", 1, KEY_SYMFS, SEARCHES},
	{"debug-dir", 1, KEY_DEBUG_DIR, STORES},
	{"buildid-dir", 1, KEY_BUILDID_DIR, STORES},
	{"no-debuginfod", 0, KEY_NO_DEBUGINFOD, STORES},
	{"input-format", 1, KEY_INPUT_FORMAT, READERS},
	{"radix", 1, KEY_RADIX, READERS},
	{"from", 1, KEY_FROM, READERS},
	{"to", 1, KEY_TO, 1 << CONVERT},
	{"comm", 1, KEY_COMM, NAMES},
	{"tid", 1, KEY_TID, NAMES},
	{"event", 1, KEY_EVENT, NAMES},
	{"time", 1, KEY_TIME, NAMES},
	{"format", 1, KEY_FORMAT, NAMES},
	{"fields", 1, KEY_FIELDS, ROWS},
	{"header", 0, KEY_HEADER, ROWS},
	{"inlines", 0, KEY_INLINES, NAMES | 1 << SYMBOLIZE},
	{"no-inlines", 0, KEY_NO_INLINES, NAMES | 1 << COLLECT | 1 << SYMBOLIZE},
	{"no-demangle", 0, KEY_NO_DEMANGLE, NAMES | 1 << SYMBOLIZE},
	{"weight", 1, KEY_WEIGHT, TOTALS},
	{"by", 1, KEY_BY, TOTALS},
	{"sort", 1, KEY_SORT, TOTALS},
	{"limit", 1, KEY_LIMIT, TOTALS},
	{"callers", 1, KEY_CALLERS, TOTALS},
	{"callees", 1, KEY_CALLEES, TOTALS},
	{"baseline", 1, KEY_BASELINE, TOTALS},
	{"normalize", 0, KEY_NORMALIZE, TOTALS},
	{"full-names", 0, KEY_FULL_NAMES, TOTALS},
	{"search", 1, KEY_SEARCH, NAMES},
	{"memory-budget", 1, KEY_MEMORY_BUDGET, NAMES},
	{"id", 1, KEY_ID, 1 << INDEX},
	{"force", 0, KEY_FORCE, 1 << SYMBOLIZE},
	{"input", 1, 'i', SEARCHES},
	{"jobs", 1, 'j', ALL},
	{"output", 1, 'o', ALL},
	{"quiet", 0, 'q', ALL},
	{"help", 0, 'h', ALL},
};

static void parse_fields(struct options *options, char *list)
{
	options->field_count = 0;
	for (const char *name; (name = strsep(&list, ", "));) {
		if (!*name)
			continue;
		if (options->field_count == FIELD_COUNT)
			usage_error("--fields takes at most %d fields", FIELD_COUNT);
		options->fields[options->field_count++] = choose("the field", name, field_names);
	}
	if (!options->field_count)
		usage_error("--fields names no field");
}

static void parse_maps(struct options *options, const char *value)
{
	struct sj_text given = sj_text_of(value), in_proc = given;
	struct maps_option maps = {NO_PID, value};
	uint64_t pid;
	if (sj_text_decimal(&given, &pid) && sj_text_take(&given, "="))
		maps.path = given.at;
	else if (!sj_text_take(&in_proc, "/proc/") || !sj_text_decimal(&in_proc, &pid))
		pid = NO_PID;
	if (pid > INT32_MAX)
		usage_error("--maps %s: no process has that pid", value);
	maps.pid = (uint32_t)pid;
	SJ_EACH (other, &options->maps)
		if (other->pid == maps.pid)
			usage_error("two --maps are of the same process: give each as PID=FILE");
	require_memory(sj_vec_push(&options->maps, maps));
}

static void parse_ids(const char *option, char *list, id_list *ids)
{
	for (const char *id; (id = strsep(&list, ","));)
		require_memory(sj_vec_push(ids, (uint32_t)parse_number(option, id, 0, INT32_MAX)));
}

static void parse_source(struct options *options, int key, char *value)
{
	switch (key) {
	case KEY_ELF:
	case KEY_DSO:
		options->elf = value;
		break;
	case KEY_KALLSYMS:
		options->kernel.kallsyms = value;
		break;
	case KEY_VMLINUX:
		options->kernel.vmlinux = value;
		break;
	case KEY_KASLR_OFFSET:
		options->kernel.slide = parse_slide(value);
		options->kernel.has_slide = true;
		break;
	case KEY_MODULES:
		options->kernel.modules = value;
		break;
	case KEY_MODULE_SECTIONS:
		options->kernel.module_sections = value;
		break;
	case KEY_MAPS:
		parse_maps(options, value);
		break;
	case KEY_PID:
		parse_ids("--pid", value, &options->pids);
		break;
	case KEY_VDSO:
		require_memory(sj_vec_push(&options->vdsos, value));
		break;
	case KEY_SYMFS:
		options->symfs = value;
		break;
	case KEY_DEBUG_DIR:
		require_memory(sj_vec_push(&options->debug_dirs, value));
		break;
	default:
		options->buildid_dir = value;
	}
}

static void add_input(struct options *options, path_list *list, const char *path)
{
	if (list->count && options->verb != REPORT && options->verb != INDEX)
		usage_error("%s takes one input, but %s is a second", verbs[options->verb], path);
	bool is_standard = !strcmp(path, "-") && options->verb != INDEX;
	require_memory(sj_vec_push(list, is_standard ? NULL : path));
}

static void parse_keys(struct options *options, char *list)
{
	size_t count = 0;
	memset(options->report.keys, 0, sizeof options->report.keys);
	for (const char *name; (name = strsep(&list, ", "));) {
		if (!*name)
			continue;
		enum symjet_key key =
			SYMJET_KEY_SYMBOL + CHOOSE("--by", name, "symbol", "function", "line",
						   "dso", "comm", "pid", "tid");
		if (!options_have_key(options, key))
			options->report.keys[count++] = key;
	}
	if (!count)
		usage_error("--by names no key");
}

static void set_report_option(struct options *options, enum symjet_report_option option, bool is_on)
{
	options->report.options = is_on ? options->report.options | option
					: options->report.options & ~(uint32_t)option;
}

static void parse_report_option(struct options *options, int key, char *value)
{
	switch (key) {
	case KEY_WEIGHT:
		set_report_option(options, SYMJET_REPORT_BY_SAMPLES,
				  CHOOSE("--weight", value, "period", "samples"));
		break;
	case KEY_BY:
		parse_keys(options, value);
		break;
	case KEY_SORT:
		set_report_option(options, SYMJET_REPORT_BY_TOTAL,
				  CHOOSE("--sort", value, "self", "total"));
		break;
	case KEY_LIMIT:
		options->report.limit = (uint32_t)parse_number("--limit", value, 0, UINT32_MAX);
		options->has_limit = true;
		break;
	case KEY_CALLERS:
		options->report.callers_of = value;
		break;
	case KEY_CALLEES:
		options->report.callees_of = value;
		break;
	case KEY_BASELINE:
		add_input(options, &options->baselines, value);
		break;
	default:
		set_report_option(options,
				  key == KEY_NORMALIZE ? SYMJET_REPORT_NORMALIZE
						       : SYMJET_REPORT_FULL_NAMES,
				  true);
	}
}

static void parse_option(struct options *options, int key, char *value)
{
	switch (key) {
	case KEY_INPUT_FORMAT:
		options->input_format = INPUT_TEXT + CHOOSE("--input-format", value, "text", "perf",
							    "u64", "sample", "build-id");
		break;
	case KEY_RADIX:
		options->decimal = CHOOSE("--radix", value, "16", "10");
		break;
	case KEY_FROM:
		options->from = choose("--from", value, space_names);
		options->has_from = true;
		break;
	case KEY_TO:
		options->to = choose("--to", value, space_names);
		options->has_to = true;
		break;
	case KEY_COMM:
		require_memory(sj_vec_push(&options->comms, value));
		break;
	case KEY_TID:
		parse_ids("--tid", value, &options->tids);
		break;
	case KEY_EVENT:
		options->event_type = value;
		break;
	case KEY_TIME:
		parse_time(value, &options->first_time, &options->last_time);
		break;
	case KEY_FORMAT:
		options->format =
			options->verb == REPORT
				? TOP + CHOOSE("--format", value, "top", "folded", "pprof", "svg")
				: TSV + CHOOSE("--format", value, "tsv", "jsonl", "binary",
					       "perf-script");
		options->has_format = true;
		break;
	case KEY_FIELDS:
		parse_fields(options, value);
		break;
	case KEY_HEADER:
		options->header = true;
		break;
	case KEY_INLINES:
	case KEY_NO_INLINES:
		options->inlines = key == KEY_INLINES;
		options->has_inlines = true;
		break;
	case KEY_NO_DEMANGLE:
		options->demangle = false;
		break;
	case KEY_SEARCH:
		options->search =
			CHOOSE("--search", value, "auto", "scalar", "avx2", "avx512", "neon");
		break;
	case KEY_MEMORY_BUDGET:
		options->memory_budget = parse_size("--memory-budget", value);
		options->has_memory_budget = true;
		break;
	case KEY_NO_DEBUGINFOD:
		options->no_debuginfod = true;
		break;
	case KEY_FORCE:
		options->force = true;
		break;
	case KEY_ID:
		if (!symjet_build_id_parse(value, strlen(value), &options->id))
			usage_error("--id takes hex digits, hash:HEX or a Go build id, not %s",
				    value);
		break;
	case 'i':
		add_input(options, &options->inputs, value);
		break;
	case 'j':
		options->threads = (unsigned)parse_number("-j", value, 1, SJ_MAX_THREADS);
		break;
	case 'o':
		options->output = strcmp(value, "-") ? value : NULL;
		break;
	case 'q':
		options->quiet = true;
		break;
	case 'h':
		exit_with_help(1 << options->verb);
	default:
		parse_source(options, key, value);
	}
}

bool options_have_key(const struct options *options, enum symjet_key key)
{
	for (size_t i = 0; i < SYMJET_MAX_KEYS; i++)
		if (options->report.keys[i] == key)
			return true;
	return false;
}

bool options_name_a_kernel(const struct options *options)
{
	const struct symjet_kernel *kernel = &options->kernel;
	return kernel->kallsyms || kernel->vmlinux || kernel->modules || kernel->module_sections;
}

bool options_filter_samples(const struct options *options)
{
	return options->comms.count || options->tids.count || options->event_type ||
	       options->first_time || options->last_time != UINT64_MAX;
}

static void parse_arguments(struct options *options, int argc, char **argv)
{
	struct option longs[SJ_COUNT(table) + 1] = {{0}};
	for (size_t i = 0; i < SJ_COUNT(table); i++)
		longs[i] = (struct option){table[i].name, table[i].has_value, NULL, table[i].key};
	opterr = 0;
	for (int key, index = -1; (key = getopt_long(argc, argv, ":i:j:o:qh", longs, &index)) != -1;
	     index = -1) {
		// Within a cluster such as -xq, optind has not moved on.
		if (key == '?' && optopt && optopt < KEY_ELF && !strchr("qh", optopt))
			usage_error("unknown option -%c", optopt);
		if (key == '?' || key == ':')
			usage_error(key == '?' ? "unknown option %s" : "%s needs a value",
				    argv[optind - 1]);
		for (size_t i = 0; index < 0 && i < SJ_COUNT(table); i++)
			if (table[i].key == key)
				index = (int)i;
		if (index >= 0 && !(table[index].verbs & 1 << options->verb))
			usage_error("%s takes no --%s", verbs[options->verb], table[index].name);
		(index >= 0 && table[index].verbs == TOTALS ? parse_report_option
							    : parse_option)(options, key, optarg);
	}
	for (int i = optind; i < argc; i++)
		add_input(options, &options->inputs, argv[i]);
}

void options_parse(struct options *options, int argc, char **argv)
{
	if (argc < 2)
		usage_error("a verb comes first, such as resolve or report");
	if (!strcmp(argv[1], "help") && argc > 2)
		exit_with_help(1 << choose("the verb", argv[2], verbs));
	if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help"))
		exit_with_help(ALL);
	if (!strcmp(argv[1], "--version"))
		exit_with_text((const char *const[]){"symjet ", symjet_version(), "\n", NULL});
	*options = (struct options){
		.verb = choose("the verb", argv[1], verbs),
		.kernel.size = sizeof options->kernel,
		.last_time = UINT64_MAX,
		.demangle = true,
		.threads = symjet_default_threads(),
	};
	if (options->verb == SYMBOLIZE)
		options->input_format = INPUT_PPROF;
	parse_arguments(options, argc - 1, argv + 1);
	require_memory(sj_vec_reserve(&options->inputs, 1));
	options->inputs.at[options->inputs.count] = NULL;
	require_memory(sj_vec_push(&options->vdsos, NULL) &&
		       sj_vec_push(&options->debug_dirs, NULL));
}

void options_deinit(struct options *options)
{
	free(options->inputs.at);
	free(options->baselines.at);
	free(options->maps.at);
	free(options->pids.at);
	free(options->vdsos.at);
	free(options->debug_dirs.at);
	free(options->comms.at);
	free(options->tids.at);
}
