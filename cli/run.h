// Taking an input through a sink, from its first byte to the summary.
#pragma once

#include "cli/job.h"

// From best to worst.
enum outcome {
	WHOLE,
	HAD_BAD_ROWS,
	CUT_SHORT, // what came before the fault is in the output
	FAILED,
};

// The output must be open already. `state` is for the sink.
enum outcome run_input(struct options *options, const struct sink *sink, void *state);

// Closes the output, and gives the exit status.
int end_run(enum outcome outcome);

// For a verb with one input: opens the output, and then does run_input() and end_run().
int run_job(struct options *options, const struct sink *sink);
