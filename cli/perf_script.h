// resolve's perf-script: the layout of `perf script`'s default output.
#pragma once

#include "cli/job.h"

extern const struct sink perf_script_sink;
