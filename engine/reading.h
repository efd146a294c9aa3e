// From a DSO's files to its facts and its table. Shares nothing, so any number of
// these run at once.
#pragma once

#include "engine/dso.h"

struct sj_reading {
	struct sj_facts *facts;   // NULL if no file was found
	struct sj_loaded *loaded; // unbound; NULL if it was not wanted or could not be made
	enum symjet_status failure;
	char problem[SJ_PROBLEM_MAX];
};

// Fills a zeroed reading, which needs deinit. Fails only on a passing fault.
enum symjet_result sj_read_dso(const struct sj_search_paths *paths, const struct sj_wanted *wanted,
			       struct sj_reading *reading);
void sj_reading_deinit(struct sj_reading *reading);
