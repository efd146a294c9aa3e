#include "io/perf/order.h"

#include <string.h>

void sj_perf_order_deinit(struct sj_perf_order *order)
{
	free(order->entries.at);
	free(order->spare.at);
}

bool sj_perf_order_add_all(struct sj_perf_order *order, const struct sj_perf_entry *entries,
			   size_t count, uint64_t *latest)
{
	if (!sj_vec_reserve(&order->entries, count))
		return false;
	struct sj_perf_entry *copies = order->entries.at + order->entries.count;
	uint64_t time = *latest;
	for (size_t i = 0; i < count; i++) {
		copies[i] = entries[i];
		time = SJ_MAX(time, entries[i].time);
	}
	order->entries.count += count;
	order->latest = SJ_MAX(order->latest, time);
	*latest = time;
	return true;
}

static size_t run_end(const struct sj_perf_entry *entries, size_t first, size_t count)
{
	size_t end = first + (first < count);
	while (end < count && entries[end - 1].time <= entries[end].time)
		end++;
	return end;
}

// Merges each two runs into one, and returns how many that leaves.
static size_t merge_pass(const struct sj_perf_entry *in, size_t count, struct sj_perf_entry *out)
{
	size_t runs = 0;
	for (size_t left = 0, end; left < count; left = end, runs++) {
		size_t middle = run_end(in, left, count), right = middle;
		end = run_end(in, middle, count);
		while (left < middle && right < end) {
			bool from_right = in[right].time < in[left].time;
			*out++ = in[from_right ? right : left];
			right += from_right;
			left += !from_right;
		}
		out = mempcpy(out, in + left, (middle - left) * sizeof *in);
		out = mempcpy(out, in + right, (end - right) * sizeof *in);
	}
	return runs;
}

// Each CPU's records are in order already, so a few merges sort a round.
bool sj_perf_order_release(struct sj_perf_order *order, uint64_t safe)
{
	size_t count = order->entries.count - order->taken;
	for (size_t runs = count ? 2 : 0; runs > 1; order->taken = 0) {
		order->spare.count = 0;
		if (!sj_vec_reserve(&order->spare, count))
			return false;
		runs = merge_pass(order->entries.at + order->taken, count, order->spare.at);
		__typeof__(order->spare) merged = order->spare;
		order->spare = order->entries;
		order->entries = merged;
		order->entries.count = count;
	}
	order->entries.count = count;
	order->taken = order->ready = 0;
	while (order->ready < count && order->entries.at[order->ready].time <= safe)
		order->ready++;
	return true;
}
