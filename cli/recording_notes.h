// The part of the summary that only a recording has: how its stacks ended, and what was lost or
// left out.
#pragma once

#include "cli/job.h"

enum symjet_result print_recording_notes(const struct job *job);
