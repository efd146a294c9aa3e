#include "cli/defaults.h"

#include <string.h>
#include <strings.h>

#include "cli/messages.h"

static enum format default_format(const struct options *options)
{
	static const struct {
		const char *extension;
		enum verb verb;
		enum format format;
	} known[] = {
		{".jsonl", RESOLVE, JSONL}, {".folded", REPORT, FOLDED}, {".pprof", REPORT, PPROF},
		{".pb.gz", REPORT, PPROF},  {".svg", REPORT, SVG},
	};
	for (size_t i = 0; options->output && i < SJ_COUNT(known); i++) {
		size_t whole = strlen(options->output), length = strlen(known[i].extension);
		if (known[i].verb == options->verb && whole >= length &&
		    !strcasecmp(options->output + whole - length, known[i].extension))
			return known[i].format;
	}
	return options->verb == REPORT ? TOP : options->verb == SYMBOLIZE ? PPROF : TSV;
}

// Whether ./perf.data could be the input that these options mean. Nobody types addresses to have
// them counted, so for report --pid is a filter on a recording.
static bool may_want_recording(const struct options *options)
{
	if (options->elf || options->maps.count || options->decimal || options->has_from ||
	    (options->input_format != INPUT_ANY && options->input_format != INPUT_PERF))
		return false;
	if (options->verb == COLLECT)
		return !options->pids.count;
	if (options->verb != RESOLVE)
		return options->verb == REPORT || options->verb == INFO;
	return options->input_format == INPUT_PERF || options->format == PERF_SCRIPT ||
	       options_filter_samples(options) ||
	       (!options->pids.count && !options_name_a_kernel(options));
}

static const char *default_input(const struct options *options)
{
	if (!isatty(STDIN_FILENO) || !may_want_recording(options))
		return NULL;
	bool is_there = !access("perf.data", F_OK);
	if (!options->quiet && (is_there || options->verb != INFO))
		say(is_there ? "reading ./perf.data"
			     : "there is no ./perf.data, so addresses are read from the terminal");
	return is_there ? "perf.data" : NULL;
}

void apply_defaults(struct options *options)
{
	if (!options->has_format)
		options->format = default_format(options);
	options->input = options->inputs.count ? options->inputs.at[0] : default_input(options);
	if (options->format == TOP && options->inlines && !*options->report.keys)
		*options->report.keys = SYMJET_KEY_FUNCTION;
	// Other verbs and binary output need every name until the end.
	bool can_forget =
		options->verb == REPORT || (options->verb == RESOLVE && options->format != BINARY);
	if (!options->has_memory_budget && can_forget)
		options->memory_budget = DEFAULT_MEMORY_BUDGET;
	if (!options->has_from && options->verb != CONVERT)
		options->from = options->elf ? SYMJET_SPACE_OBJDUMP : SYMJET_SPACE_RUNTIME;
	if (!options->has_inlines)
		options->inlines = options->format == PERF_SCRIPT || options->format == FOLDED ||
				   options->format == PPROF || options->format == SVG;
}
