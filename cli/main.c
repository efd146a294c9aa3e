#include <string.h>

#include "cli/binary.h"
#include "cli/check_kernel.h"
#include "cli/collect.h"
#include "cli/convert.h"
#include "cli/defaults.h"
#include "cli/downloads.h"
#include "cli/index.h"
#include "cli/info.h"
#include "cli/perf_script.h"
#include "cli/report.h"
#include "cli/rows.h"
#include "cli/run.h"
#include "cli/stand_in/addr2line.h"
#include "cli/stand_in/llvm_symbolizer.h"
#include "cli/symbolize.h"
#include "cli/usage.h"

static int run_verb(struct options *options)
{
	static const struct sink *const by_format[] = {[TSV] = &tsv_sink,
						       [JSONL] = &jsonl_sink,
						       [BINARY] = &binary_sink,
						       [PERF_SCRIPT] = &perf_script_sink};
	switch (options->verb) {
	case INFO:
		return run_info(options);
	case CHECK_KERNEL:
		return run_check_kernel(options);
	case COLLECT:
		return run_collect(options);
	case INDEX:
		return run_index(options);
	case SYMBOLIZE:
		return run_symbolize(options);
	case CONVERT:
		return run_job(options, &convert_sink);
	case REPORT:
		return run_report(options);
	default:
		return run_job(options, by_format[options->format]);
	}
}

typedef int stand_in(int argc, char **argv);

// The stand-in for a program name such as llvm-symbolizer-22 or aarch64-linux-gnu-addr2line. NULL
// for any other name.
static stand_in *stand_in_called(const char *path)
{
	const char *name = basename(path);
	return strstr(name, "addr2line")         ? run_addr2line
	       : strstr(name, "llvm-symbolizer") ? run_llvm_symbolizer
						 : NULL;
}

int main(int argc, char **argv)
{
	if (argc && stand_in_called(argv[0]))
		return stand_in_called(argv[0])(argc, argv);
	if (argc > 1 && (!strcmp(argv[1], "addr2line") || !strcmp(argv[1], "llvm-symbolizer")))
		return stand_in_called(argv[1])(argc - 1, argv + 1);
	SJ_AUTO(options_deinit) struct options options;
	options_parse(&options, argc, argv);
	apply_defaults(&options);
	check_usage(&options);
	int status = run_verb(&options);
	downloads_say_totals();
	return status;
}
