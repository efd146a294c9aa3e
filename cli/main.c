#include "cli/sinks.h"

int main(int argc, char **argv)
{
	static const struct sink *const by_format[] = {[TSV] = &tsv_sink,
						       [JSONL] = &jsonl_sink,
						       [BINARY] = &binary_sink,
						       [PERF_SCRIPT] = &perf_script_sink};
	SJ_AUTO(options_deinit) struct options options;
	options_parse(&options, argc, argv);
	switch (options.verb) {
	case INFO:
		return run_info(&options);
	case CHECK_KERNEL:
		return run_check_kernel(&options);
	case COLLECT:
		return run_collect(&options);
	case CONVERT:
		return job_run(&options, &convert_sink);
	case REPORT:
		return job_run(&options, &report_sink);
	default:
		return job_run(&options, by_format[options.format]);
	}
}
