// The rows of a slice that wait for a DSO, as linked lists that need no allocation.
#pragma once

#include "engine/engine.h"

// Rows in one read-side section: about 20 microseconds' worth.
#define SJ_SLICE 8192
#define SJ_WAIT_GROUPS 128
#define SJ_NO_ROW UINT16_MAX

struct sj_waiting {
	size_t first; // the slice's first row, from which the lists count
	uint16_t head;
	uint16_t next[SJ_SLICE];
};

struct sj_wait_group {
	struct sj_dso *dso; // a reference, or NULL if it has just been forgotten
	uint32_t id;
	uint16_t head;
};

struct sj_wait_groups {
	size_t count;
	struct sj_wait_group at[SJ_WAIT_GROUPS];
};

static inline void sj_waiting_init(struct sj_waiting *waiting, size_t first)
{
	waiting->first = first;
	waiting->head = SJ_NO_ROW;
}

static inline bool sj_waiting_any(const struct sj_waiting *waiting)
{
	return waiting->head != SJ_NO_ROW;
}

static inline void sj_waiting_add(struct sj_waiting *waiting, size_t row)
{
	waiting->next[row - waiting->first] = waiting->head;
	waiting->head = (uint16_t)(row - waiting->first);
}

// Moves waiting rows into groups by the DSO in their frames, until the groups run out.
void sj_waiting_take(struct sj_waiting *waiting, struct symjet_engine *engine,
		     const struct symjet_frame *frames, struct sj_wait_groups *groups);
void sj_wait_groups_deinit(struct sj_wait_groups *groups);

// Removes a row from its group. It may then be added again.
static inline bool sj_waiting_next(struct sj_waiting *waiting, struct sj_wait_group *group,
				   size_t *row)
{
	if (group->head == SJ_NO_ROW)
		return false;
	*row = waiting->first + group->head;
	group->head = waiting->next[group->head];
	return true;
}
