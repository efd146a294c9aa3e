// The rows of a slice that wait for an object, as linked lists that need no allocation.
#pragma once

#include "engine/machine/registry.h"

// Rows in one read-side section: about 20 microseconds' worth.
#define SJ_SLICE 8192
#define SJ_WAIT_GROUPS 128
#define SJ_NO_ROW UINT16_MAX

struct sj_waiting_row {
	uint32_t dso;
	uint32_t mapper; // as in struct sj_code_query
	uint16_t next;
};

struct sj_waiting {
	size_t first; // the slice's first row, from which the lists count
	uint16_t head;
	struct sj_waiting_row rows[SJ_SLICE];
};

struct sj_wait_group {
	struct sj_object *object; // a reference, or NULL if its DSO has just been forgotten
	uint32_t dso;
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

static inline void sj_waiting_add(struct sj_waiting *waiting, size_t row, uint32_t dso,
				  uint32_t mapper)
{
	waiting->rows[row - waiting->first] = (struct sj_waiting_row){dso, mapper, waiting->head};
	waiting->head = (uint16_t)(row - waiting->first);
}

static inline uint32_t sj_waiting_mapper(const struct sj_waiting *waiting, size_t row)
{
	return waiting->rows[row - waiting->first].mapper;
}

// Moves waiting rows into groups by their DSO, until the groups run out.
void sj_waiting_take(struct sj_waiting *waiting, struct sj_registry *registry,
		     struct sj_wait_groups *groups);
void sj_wait_groups_deinit(struct sj_wait_groups *groups);

// Removes a row from its group. It may then be added again.
static inline bool sj_waiting_next(struct sj_waiting *waiting, struct sj_wait_group *group,
				   size_t *row)
{
	if (group->head == SJ_NO_ROW)
		return false;
	*row = waiting->first + group->head;
	group->head = waiting->rows[group->head].next;
	return true;
}
