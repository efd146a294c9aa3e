// The sorted arrays that the baselines search. They have every honest advantage: pids index an
// array, tables hold no data symbols or aliases, and only a map that was replaced has a history.
#pragma once

#include "bench/peers/peer.h"

struct range {
	uint64_t start, size;
};

struct table {
	SJ_VEC(struct range) ranges;
	SJ_VEC(uint32_t) starts; // of those, counted from the first
	SJ_VEC(const char *) names;
};

struct map {
	struct range range;
	uint64_t bias, since;
	const struct map *older; // what was there before `since`, or NULL
	const struct range *ranges;
	const uint32_t *starts;
	uint64_t first_start;
	uint32_t range_count, table;
};

struct plain {
	SJ_VEC(struct table) tables;
	SJ_VEC(struct map) maps; // `maps_each` for each process, by address
	size_t maps_each;
	struct map *replaced;
	struct sj_arena strings;
	// Of the latest batch.
	struct symjet_frame frames[BATCH_ROWS];
	const char *names[BATCH_ROWS];
};

// One row of a workload.
struct plain_row {
	const struct map *maps; // its process's
	uint64_t time;
	uint64_t back; // 1 for a return address, whose byte before is looked up
};

static inline struct plain_row plain_row(const struct plain *plain, const struct workload *workload,
					 size_t row)
{
	if (!workload->pids)
		return (struct plain_row){plain->maps.at, UINT64_MAX, 0};
	return (struct plain_row){
		plain->maps.at + (workload->pids[row] - FIRST_PID) * plain->maps_each,
		workload->times[row], (workload->flags[row] & SYMJET_ADDR_RETURN) != 0};
}

static inline const struct map *map_as_of(const struct map *map, uint64_t time)
{
	while (time < map->since && map->older)
		map = map->older;
	return map;
}

// For struct peer.
void *plain_open(const struct peer *peer, const struct scene *scene);
void plain_fetch_names(void *state, size_t count);
struct answer plain_answer(void *state, size_t index);
void plain_close(void *state);
