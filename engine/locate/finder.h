// Finds the files that a claim stands for, and makes sure that they are of the right build.
#pragma once

#include "engine/locate/wanted.h"

// Fills a zeroed `found`, which needs deinit. Fails only on a passing fault.
enum symjet_result sj_find_files(const struct sj_wanted *wanted, struct sj_found *found);
