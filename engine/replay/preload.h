// A head start on the files that a recording lists. Loading them takes about as long as reading
// the kernel's symbols does, and need not wait for it.
#pragma once

#include "engine/machine/machine.h"
#include "engine/replay/survey.h"

struct sj_preloaded {
	// References, which keep the tables until the recording's maps come to them.
	SJ_VEC(struct sj_object *) objects;
	pthread_t clock_reader;
	bool has_clock_reader;
};

void sj_preloaded_deinit(struct sj_preloaded *preloaded);

// Adds to a zeroed `preloaded`.
enum symjet_result sj_preload_listed(struct symjet_engine *engine, const struct sj_perf_meta *meta,
				     struct sj_preloaded *preloaded);

// Measuring perf's clock mostly sleeps for 10 ms, and the first perf map may need it. This does it
// on another thread, if one can be had, and if the kernel's symbols will take longer anyway.
void sj_preload_clock(const struct sj_site *site, struct sj_survey *survey,
		      struct sj_preloaded *preloaded);
