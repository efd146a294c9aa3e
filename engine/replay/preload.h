// A head start on the files that a recording lists. Loading them takes about as long as reading
// the kernel's symbols does, and need not wait for it.
#pragma once

#include "engine/machine/machine.h"
#include "io/perf/meta.h"

// References, which keep the tables until the recording's maps come to them.
struct sj_preloaded {
	SJ_VEC(struct sj_object *) objects;
};

void sj_preloaded_deinit(struct sj_preloaded *preloaded);

// Adds to a zeroed `preloaded`.
enum symjet_result sj_preload_listed(struct symjet_engine *engine, const struct sj_perf_meta *meta,
				     struct sj_preloaded *preloaded);
