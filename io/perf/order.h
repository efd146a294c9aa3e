// Puts records in time order, stably.
#pragma once

#include "base/vec.h"
#include "io/perf/entry.h"

// A zeroed struct is empty.
struct sj_perf_order {
	SJ_VEC(struct sj_perf_entry) entries, spare;
	size_t taken, ready; // entries before `ready` are in their final order
	uint64_t latest;
};

void sj_perf_order_deinit(struct sj_perf_order *order);

static inline bool sj_perf_order_add(struct sj_perf_order *order, struct sj_perf_entry entry)
{
	order->latest = SJ_MAX(order->latest, entry.time);
	return sj_vec_push(&order->entries, entry);
}

// The same for several. `*latest` rises to their times.
bool sj_perf_order_add_all(struct sj_perf_order *order, const struct sj_perf_entry *entries,
			   size_t count, uint64_t *latest);

// Makes ready the entries up to time `safe`. Every ready entry must have been taken.
bool sj_perf_order_release(struct sj_perf_order *order, uint64_t safe);

// Takes up to `most` of those that are ready, and returns how many. They last until more are added.
static inline size_t sj_perf_order_take(struct sj_perf_order *order, size_t most,
					const struct sj_perf_entry **entries)
{
	size_t count = SJ_MIN(most, order->ready - order->taken);
	*entries = count ? order->entries.at + order->taken : NULL;
	order->taken += count;
	return count;
}
