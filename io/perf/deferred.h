// Under --call-graph fp,defer, a sample's chain ends with a cookie that stands for one stay of its
// thread in the kernel. The user frames come when the thread leaves, in a record with that cookie.
//
// To keep the order, everything after such a sample waits with it: until the frames come, or the
// thread shows that they never will, or a limit is reached.
#pragma once

#include "io/perf/kept.h"
#include "io/perf/meta.h"
#include "io/perf/order.h"

// Zeroed at first, but for the first three.
struct sj_perf_deferral {
	const struct sj_perf_meta *meta;
	struct sj_perf_blocks *blocks;
	struct sj_perf_window *copies;

	struct sj_set stays; // each thread's latest
	SJ_VEC(struct sj_perf_waiter) queue;
	size_t taken;
	size_t bytes;    // that wait
	uint64_t latest; // time
};

void sj_perf_deferral_deinit(struct sj_perf_deferral *deferral);

// Takes entries in time order, and their holds.
enum symjet_result sj_perf_deferral_add(struct sj_perf_deferral *deferral,
					const struct sj_perf_entry *entry);

// Gives the oldest entry, with its frames as an annex; or NULL if it must wait, which it does not
// with `is_over`. The entry lasts until the next call.
enum symjet_result sj_perf_deferral_take(struct sj_perf_deferral *deferral, bool is_over,
					 const struct sj_perf_entry **entry);
