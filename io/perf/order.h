// Puts records in time order, stably.
#pragma once

#include "base/vec.h"

struct sj_perf_entry {
	uint64_t time; // 0 applies at once
	const char *record;
	// The rest are a sample's; `rows` is 0 for any other record.
	uint32_t pid, tid;
	uint16_t event_type;
	uint16_t rows;   // the most that its call chain can give
	bool is_off_cpu; // its thread, period and chain are in its raw data
	bool is_kept;    // see kept.h
};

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

// Makes ready the entries up to time `safe`. Every ready entry must have been taken.
bool sj_perf_order_release(struct sj_perf_order *order, uint64_t safe);

// NULL if none is ready.
static inline const struct sj_perf_entry *sj_perf_order_take(struct sj_perf_order *order)
{
	return order->taken < order->ready ? &order->entries.at[order->taken++] : NULL;
}
