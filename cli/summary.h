#pragma once

#include "cli/job.h"

// Says how much was named, where most misses were, and what would fix each.
enum symjet_result print_summary(struct job *job);
