// Finds the files that a claim stands for, and makes sure that they are of the right build.
#pragma once

#include "engine/locate/candidates.h"
#include "engine/locate/search_paths.h"

// A map of the file in a process that may still be running here.
struct sj_live_map {
	uint32_t pid; // 0 for none
	uint64_t start, length;
};

#define SJ_LIVE_MAPS 4

// What may help a search beyond the claim, since it can change while the DSO lasts.
struct sj_hints {
	struct sj_live_map live_maps[SJ_LIVE_MAPS];
	struct sj_shape code;  // of its first executable map; a file that fits it is preferred
	const char *late_copy; // where the build was mapped afterwards; NULL if nowhere
	struct symjet_build_id build_id; // of a file read before: no other may take its place
};

struct sj_wanted {
	const struct sj_claim *claim;
	const struct sj_stores *stores;
	struct sj_hints hints;
	bool headers_only;
	enum sj_want want;
	const char *release; // for a kernel's DWARF; may be NULL
	symjet_place_fn *report;
	void *report_context;
};

// Fills a zeroed `found`, which needs deinit. Fails only on a passing fault.
enum symjet_result sj_find_files(const struct sj_wanted *wanted, struct sj_found *found);
