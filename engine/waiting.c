#include "engine/waiting.h"

#include "engine/registry.h"

void sj_waiting_take(struct sj_waiting *waiting, struct symjet_engine *engine,
		     const struct symjet_frame *frames, struct sj_wait_groups *groups)
{
	enum {
		PLACES = 2 * SJ_WAIT_GROUPS
	};
	uint8_t numbers[PLACES] = {0}; // a hash table of group numbers plus one
	struct sj_wait_group all = {.head = waiting->head};
	waiting->head = SJ_NO_ROW;
	groups->count = 0;
	for (size_t row; sj_waiting_next(waiting, &all, &row);) {
		uint32_t id = frames[row].dso;
		size_t place = sj_hash_mix(0, id) % PLACES;
		while (numbers[place] && groups->at[numbers[place] - 1].id != id)
			place = (place + 1) % PLACES;
		if (!numbers[place] && groups->count == SJ_WAIT_GROUPS) {
			sj_waiting_add(waiting, row);
			continue;
		}
		if (!numbers[place]) {
			groups->at[groups->count++] =
				(struct sj_wait_group){.id = id, .head = SJ_NO_ROW};
			numbers[place] = (uint8_t)groups->count;
		}
		struct sj_wait_group *group = &groups->at[numbers[place] - 1];
		waiting->next[row - waiting->first] = group->head;
		group->head = (uint16_t)(row - waiting->first);
	}
	sj_rcu_read_lock();
	for (size_t i = 0; i < groups->count; i++)
		groups->at[i].dso = sj_dso_acquire(sj_registry_peek(engine, groups->at[i].id));
	sj_rcu_read_unlock();
}

void sj_wait_groups_deinit(struct sj_wait_groups *groups)
{
	while (groups->count)
		sj_dso_release(&groups->at[--groups->count].dso);
}
