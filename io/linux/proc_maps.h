// /proc/PID/maps. smaps works too.
#pragma once

#include "base/arena.h"
#include "base/vec.h"

struct sj_mapping {
	uint64_t start, end, pgoff, device, inode;
	const char *path;
	bool executable;
};

struct sj_proc_maps {
	SJ_VEC(struct sj_mapping) mappings;
	struct sj_arena paths;
};

// Fills a zeroed struct, which needs deinit either way.
enum symjet_result sj_proc_maps_read(const char *path, struct sj_proc_maps *maps);
void sj_proc_maps_deinit(struct sj_proc_maps *maps);

// A path runs to the end of its row, and may really end in a blank or a CR. But a copy of the maps
// may also have gained those. So this trims each path, unless a file exists under the untrimmed
// name. `root` is as for sj_stat_in(), and may be NULL.
enum symjet_result sj_proc_maps_trim(struct sj_proc_maps *maps, const char *root);
