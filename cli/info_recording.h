// The verb info, on a recording: what its filters can choose from.
#pragma once

#include "cli/input.h"

// A recording that is cut gives what was read, and then fails.
enum symjet_result describe_recording(struct symjet_engine *engine, const struct input *input);
