// What each verb and format does with the chunks.
#pragma once

#include "cli/job.h"

extern const struct sink tsv_sink, jsonl_sink, binary_sink, perf_script_sink, report_sink,
	convert_sink;

// The verbs that read no addresses. Each gives its exit status.
int run_info(const struct options *options);
int run_check_kernel(const struct options *options);
int run_collect(struct options *options); // reads them only if given no process
