// Whether the file that a map named has since been replaced, in the ways that its
// build-id and inode do not show when it is loaded.
#pragma once

#include "base/hash.h"
#include "engine/locate/finder.h"

struct sj_mapped_file {
	const char *path;
	uint64_t inode;  // without one, nothing can be told
	uint64_t device; // 0 if unknown
	uint32_t generation;
	// From perf's table, which has the id of whatever was at the path when the recording
	// ended. NULL if it is not listed.
	const struct symjet_build_id *listed;
};

// A zeroed struct with `paths` set is ready.
struct sj_replacements {
	const struct sj_search_paths *paths;
	uint64_t written; // when the maps or the recording were last written; 0 if unknown
	struct sj_map verdicts;
};

void sj_replacements_deinit(struct sj_replacements *replacements);

// Fails only on a passing fault.
enum symjet_result sj_is_replaced(struct sj_replacements *replacements,
				  const struct sj_mapped_file *file, bool *replaced);

// A symfs vouches for its files. collect leaves a mark at this path for a file that
// it could not find, so that another one at the same path is not taken for it.
const char *sj_missing_mark(const struct sj_mapped_file *file, char *path);
