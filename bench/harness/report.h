// Results as a console table, or as Google Benchmark's JSON.
#pragma once

#include <stdio.h>

#include "bench/harness/runner.h"

void report(FILE *out, const benchmark_list *benchmarks, bool json, bool aggregates_only);
