// Matching a baseline's files and functions with the current ones, which may be of other builds.
//
// Files match by path, or failing that by their last name, and all JIT code is one file. Within
// one build functions match exactly, and between builds by name and parameters. Where a file has
// no match, as after a program was renamed, a function matches if it is the only one so named on
// each side. Without a baseline, each matches only itself.
#pragma once

#include "profile/report/report.h"

// Each array goes by the dictionary's numbers. Those that match have the same entry.
struct sj_matching {
	uint32_t *files;     // the one that stands for them
	bool *has_one_build; // by the number of that one
	uint32_t *functions; // one of them
	// These only on request.
	uint32_t *names;   // of functions, whatever their kind and start
	uint32_t *sources; // of texts, as source files of one last name
	// Of texts. A source file that has moved since the baseline gets its current path.
	uint32_t *paths;
};

void sj_matching_deinit(struct sj_matching *matching);

// Fills a zeroed one, which needs deinit either way.
enum symjet_result sj_matching_init(struct sj_matching *matching, const struct sj_report *report,
				    bool with_names);

static inline uint64_t sj_matched_start(const struct sj_matching *matching,
					const struct sj_profile_function *function)
{
	return matching->has_one_build[matching->files[function->file]] ? function->start
									: SJ_NO_START;
}

// Which of two functions of a class is to stand for it. It does not depend on their numbers.
bool sj_stands_before(const struct sj_dictionary *dictionary, const struct sj_profile_function *a,
		      const struct sj_profile_function *b);
