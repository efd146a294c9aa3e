// What a search for files is asked.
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
	bool needs_offsets; // someone has asked by them, so the executable is worth a download
};

struct sj_wanted {
	const struct sj_claim *claim;
	const struct sj_stores *stores;
	struct sj_watcher *watcher; // to be told of news of the ids that are searched by
	struct sj_hints hints;
	bool headers_only;
	bool needs_code; // so neither an index nor a debug file can stand in for the main file
	enum sj_want want;
	const char *release; // for a kernel's DWARF; may be NULL
	symjet_place_fn *report;
	void *report_context;
};
