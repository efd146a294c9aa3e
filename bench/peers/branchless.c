// The strong baseline: what a careful programmer would write in plain C. The binary searches of a
// group of rows advance together, over 32-bit keys, and no branch depends on the data. So their
// loads overlap.
#include <string.h>

#include "bench/peers/plain.h"

enum {
	GROUP = 16
};

struct group {
	struct plain_row rows[GROUP];
	uint64_t keys[GROUP];
	const struct map *maps[GROUP];
	uint32_t short_keys[GROUP]; // as the map's `starts` are
	uint32_t found[GROUP];      // the last function that starts at or before the key
};

// gcc makes this a conditional move, but only while the loops below are unrolled whole.
static inline uint32_t step_if(bool is_taken, uint32_t step)
{
	return is_taken ? step : 0;
}

static void find_maps(struct group *group, uint32_t map_count)
{
	for (uint32_t left = map_count, half; (half = left / 2); left -= half)
#pragma GCC unroll 16
		for (size_t i = 0; i < GROUP; i++)
			group->maps[i] +=
				step_if(group->maps[i][half].range.start <= group->keys[i], half);
}

static void find_in_one_table(struct group *group)
{
	const uint32_t *starts = group->maps[0]->starts;
	uint32_t found[GROUP] = {0};
	for (uint32_t left = group->maps[0]->range_count, half; (half = left / 2); left -= half)
#pragma GCC unroll 16
		for (size_t i = 0; i < GROUP; i++)
			found[i] += step_if(starts[found[i] + half] <= group->short_keys[i], half);
	memcpy(group->found, found, sizeof found);
}

// A row in a small table finishes early, and then steps by 0.
static void find_in_many_tables(struct group *group)
{
	const uint32_t *starts[GROUP];
	uint32_t found[GROUP] = {0}, left[GROUP], most = 0;
	for (size_t i = 0; i < GROUP; i++) {
		starts[i] = group->maps[i]->starts;
		left[i] = group->maps[i]->range_count;
		most = SJ_MAX(most, left[i]);
	}
	for (; most > 1; most -= most / 2)
#pragma GCC unroll 16
		for (size_t i = 0; i < GROUP; i++) {
			uint32_t half = left[i] / 2;
			found[i] +=
				step_if(starts[i][found[i] + half] <= group->short_keys[i], half);
			left[i] -= half;
		}
	memcpy(group->found, found, sizeof found);
}

static void resolve_group(struct plain *plain, const struct workload *workload, size_t first,
			  struct symjet_frame *frames)
{
	struct group group;
	bool has_one_table = true;
	for (size_t i = 0; i < GROUP; i++) {
		group.rows[i] = plain_row(plain, workload, first + i);
		group.keys[i] = workload->addrs[first + i] - group.rows[i].back;
		group.maps[i] = group.rows[i].maps;
	}
	find_maps(&group, (uint32_t)plain->maps_each);
	for (size_t i = 0; i < GROUP; i++) {
		const struct map *map = group.maps[i] =
			map_as_of(group.maps[i], group.rows[i].time);
		group.keys[i] -= map->bias;
		group.short_keys[i] = (uint32_t)(group.keys[i] - map->first_start);
		has_one_table &= map == group.maps[0];
	}
	(has_one_table ? find_in_one_table : find_in_many_tables)(&group);
	for (size_t i = 0; i < GROUP; i++) {
		const struct range *range = &group.maps[i]->ranges[group.found[i]];
		uint64_t offset = group.keys[i] - range->start;
		uint32_t symbol = offset < range->size ? SYMJET_FIRST_SYMBOL + group.found[i]
						       : SYMJET_NO_SYMBOL;
		frames[i] = (struct symjet_frame){offset + group.rows[i].back, symbol,
						  group.maps[i]->table};
	}
}

// A workload has whole batches, so a short call may round its count up.
static void resolve(void *state, const struct workload *workload, size_t first, size_t count)
{
	struct plain *plain = state;
	for (size_t done = 0; done < count; done += GROUP)
		resolve_group(plain, workload, first + done, plain->frames + done);
}

PEER(.name = "branchless", .is_exact = true, .open = plain_open, .resolve = resolve,
     .fetch_names = plain_fetch_names, .answer = plain_answer, .close = plain_close)
