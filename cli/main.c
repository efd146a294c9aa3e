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

int main(int argc, char **argv)
{
	SJ_AUTO(options_deinit) struct options options;
	options_parse(&options, argc, argv);
	apply_defaults(&options);
	check_usage(&options);
	int status = run_verb(&options);
	downloads_say_totals();
	return status;
}
