// Matching a baseline's files and functions with the current ones, which may be of other builds.
//
// Files match by path, or failing that by base name, and all JIT code is one file. Within one build
// functions match exactly, and between builds by name and parameters. Where a file has no match, as
// after a program was renamed, a function matches if it is the only one so named on each side.
// Without a baseline, each file and function matches only itself.
#pragma once

#include "profile/report/report.h"

// Each array is indexed by the dictionary's numbers. Records that match have the same entry.
struct sj_matching {
	uint32_t *files;     // the file that stands for all that match
	bool *has_one_build; // indexed by the entries of `files`
	uint32_t *functions; // one of the functions that match
	// These are made only if `with_names` is set.
	uint32_t *names;   // by function: equal for one name and file, whatever the kind and start
	uint32_t *sources; // by text: equal for source files that match by base name
	// By text. A source file that has moved since the baseline gets its current path.
	uint32_t *paths;
};

void sj_matching_deinit(struct sj_matching *matching);

// Fills a zeroed `matching`, which needs deinit even if this fails.
enum symjet_result sj_matching_init(struct sj_matching *matching, const struct sj_report *report,
				    bool with_names);

static inline uint64_t sj_matched_start(const struct sj_matching *matching,
					const struct sj_profile_function *function)
{
	return matching->has_one_build[matching->files[function->file]] ? function->start
									: SJ_NO_START;
}

// Whether `a` rather than `b` should stand for their class. The dictionary's numbers play no part.
bool sj_stands_before(const struct sj_dictionary *dictionary, const struct sj_profile_function *a,
		      const struct sj_profile_function *b);
