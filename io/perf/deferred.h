// Under --call-graph fp,defer, a sample's chain ends with a cookie that stands for one stay of its
// thread in the kernel. The user frames come when the thread leaves, in a record with that cookie.
//
// To keep the order, everything after such a sample waits with it: until the frames come, or the
// thread shows that they never will, or a limit is reached.
#pragma once

#include "io/perf/kept.h"
#include "io/perf/meta.h"
#include "io/perf/order.h"

// Set the first three fields, and zero the rest.
struct sj_perf_deferral {
	const struct sj_perf_meta *meta;
	struct sj_perf_blocks *blocks;
	struct sj_perf_window *copies;

	struct sj_set stays; // each thread's latest
	SJ_VEC(struct sj_perf_waiter) queue;
	size_t taken;
	size_t bytes;    // memory taken by what waits in the queue
	uint64_t latest; // the latest time of any entry so far
};

void sj_perf_deferral_deinit(struct sj_perf_deferral *deferral);

// Entries must come in time order. The deferral takes over the hold on each entry's record.
enum symjet_result sj_perf_deferral_add(struct sj_perf_deferral *deferral,
					const struct sj_perf_entry *entry);

// Gives the oldest entry, with its user frames as an annex (see kept.h); or NULL if that entry must
// still wait. With `is_over`, which says that the input has ended, nothing waits. The entry lasts
// until the next call.
enum symjet_result sj_perf_deferral_take(struct sj_perf_deferral *deferral, bool is_over,
					 const struct sj_perf_entry **entry);
