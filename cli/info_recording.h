// The verb info, on a recording: lists the times, event types, commands, pids and tids that the
// filters can choose from.
#pragma once

#include "cli/input.h"

// If the recording is cut short, describes what could be read, and then fails.
enum symjet_result describe_recording(struct symjet_engine *engine, const struct input *input);
