#pragma once

#include "cli/job.h"

// Runs a verb that reads addresses, from its input to its summary. Gives the exit status.
int run_job(struct options *options, const struct sink *sink);
