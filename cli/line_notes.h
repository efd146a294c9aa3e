// The summary's part on source lines.
#pragma once

#include "cli/job.h"

// Says which DSOs lost lines, and why. It looks at none whose lines the job did not ask for.
enum symjet_result print_line_notes(const struct job *job);
