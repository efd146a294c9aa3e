#include "engine/resolve/waiting.h"

#include "engine/cache/objects.h"

void sj_waiting_take(struct sj_waiting *waiting, struct sj_registry *registry,
		     struct sj_wait_groups *groups)
{
	// A DSO's group number plus one. A map that is at most half full never allocates.
	struct sj_map_entry entries[2 * SJ_WAIT_GROUPS] = {0};
	struct sj_map numbers = {.entries = entries, .capacity = SJ_COUNT(entries)};
	struct sj_wait_group all = {.head = waiting->head};
	waiting->head = SJ_NO_ROW;
	groups->count = 0;
	for (size_t row; sj_waiting_next(waiting, &all, &row);) {
		struct sj_waiting_row *waiter = &waiting->rows[row - waiting->first];
		uint64_t number = sj_map_get(&numbers, waiter->dso);
		if (!number && groups->count < SJ_WAIT_GROUPS) {
			groups->at[groups->count++] =
				(struct sj_wait_group){.dso = waiter->dso, .head = SJ_NO_ROW};
			sj_map_set(&numbers, waiter->dso, number = groups->count);
		}
		uint16_t *head = number ? &groups->at[number - 1].head : &waiting->head;
		waiter->next = *head;
		*head = (uint16_t)(row - waiting->first);
	}
	sj_rcu_read_lock();
	for (size_t i = 0; i < groups->count; i++) {
		const struct sj_dso *dso = sj_registry_peek(registry, groups->at[i].dso);
		groups->at[i].object = dso ? sj_object_acquire(dso->object) : NULL;
	}
	sj_rcu_read_unlock();
}

void sj_wait_groups_deinit(struct sj_wait_groups *groups)
{
	while (groups->count)
		sj_object_release(&groups->at[--groups->count].object);
}
