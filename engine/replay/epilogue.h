// Works out since when each record of an epilogue (see io/perf/made_up.h) has been true.
//
// An epilogue describes the end of a recording. A process has had its maps since its last
// fork or exec, but for the addresses that a timed MMAP covered after that, which are left
// to that MMAP. A thread has had its name since it began, unless a timed COMM names it.
#pragma once

#include "io/perf/records.h"

struct sj_dated_change {
	uint64_t time; // it holds for what is later
	size_t position;
	struct sj_perf_change change;
};

typedef SJ_VEC(struct sj_dated_change) sj_dated_changes;

// Addresses that a timed record covered.
struct sj_cover {
	uint64_t pid, start, last;
	uint64_t time; // the latest
};

// A zeroed struct is empty.
struct sj_epilogue {
	SJ_VEC(struct sj_perf_change) records;
	struct sj_map began;   // a tid to the time of its last fork, exec or exit
	struct sj_map renamed; // tids whose name in the epilogue says nothing of the past
	SJ_VEC(struct sj_cover) covers;
	struct sj_strings cover_keys; // numbered as `covers` is
};

void sj_epilogue_deinit(struct sj_epilogue *epilogue);

// Notes a change that has a time, and a record of the epilogue, whose name must last.
enum symjet_result sj_epilogue_note_timed(struct sj_epilogue *epilogue,
					  const struct sj_perf_change *change, uint64_t time);
enum symjet_result sj_epilogue_add(struct sj_epilogue *epilogue,
				   const struct sj_perf_change *change);

// Fills the empty `changes`, in time order. Call it once, last.
enum symjet_result sj_epilogue_date(struct sj_epilogue *epilogue, sj_dated_changes *changes);
