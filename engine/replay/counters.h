// The counters that samples read, as under `perf record -e '{a,b}:S'`. They only rise, and a
// sample's period is the rise since the one before.
#pragma once

#include "base/hash.h"
#include "base/result.h"

// A zeroed struct is empty.
struct sj_counters {
	struct sj_map ids, threads; // to numbers from 1
	uint32_t thread_count;
	struct sj_map values; // by both numbers
};

void sj_counters_deinit(struct sj_counters *counters);

// An inherited counter counts for each thread apart. Give any other a `tid` of 0.
enum symjet_result sj_counters_rise(struct sj_counters *counters, uint64_t id, uint32_t tid,
				    uint64_t value, uint64_t *rise);

// A new thread has this id, and counts from 0.
void sj_counters_restart(struct sj_counters *counters, uint32_t tid);
