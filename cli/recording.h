// The reader of perf.data, with the filters.
#pragma once

#include "cli/job.h"

enum symjet_result read_recording(struct job *job);
