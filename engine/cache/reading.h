// From a claim to a file's headers and its build. It holds no lock, and changes no object.
#pragma once

#include "base/arithmetic.h"
#include "engine/cache/build.h"
#include "engine/cache/object.h"

// What can make the outcome of one search better than another. A higher bit matters more than all
// lower ones, so two sets of merits compare as numbers.
enum sj_merit {
	SJ_HAS_LAYOUT = 1 << 0, // the main file's, or one that the caller gave
	SJ_HAS_MAIN_FILE = 1 << 1,
	SJ_HAS_ALL_SYMBOLS = 1 << 2,
	SJ_FITS_ITS_MAP = 1 << 3,
	SJ_IS_TIMELY = 1 << 4, // it is no late copy
	SJ_ALL_MERITS = SJ_FLAGS_UP_TO(SJ_IS_TIMELY),
};

struct sj_reading {
	struct sj_headers *headers; // NULL if no file was found
	struct sj_build *build; // with a reference and a pin; NULL if not wanted or not to be had
	unsigned merits;
	uint64_t stamp; // of the main file; 0 without one
	enum sj_deferral deferral;
	bool skipped_executable;
	enum symjet_status failure;
	char problem[SJ_PROBLEM_MAX];
};

// Fills a zeroed reading. It makes a build only from files with at least `least_merits`. Fails
// only on a passing fault.
enum symjet_result sj_read_files(struct symjet_cache *cache, const struct sj_wanted *wanted,
				 unsigned least_merits, struct sj_reading *reading);

// Under the cache's lock.
void sj_reading_deinit(struct sj_reading *reading);
