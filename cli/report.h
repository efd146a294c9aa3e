// report: totals, in one of four formats.
#pragma once

#include "cli/job.h"

extern const struct sink report_sink;
