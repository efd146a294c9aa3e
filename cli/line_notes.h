// The summary's part on source lines.
#pragma once

#include "cli/job.h"

// Says which DSOs lack lines, and why. Only DSOs whose lines the job asked for are looked at.
enum symjet_result print_line_notes(const struct job *job);
