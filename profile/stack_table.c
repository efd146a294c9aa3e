#include "profile/stack_table.h"

void sj_stack_table_deinit(struct sj_stack_table *table)
{
	free(table->list.at);
	free(table->totals.at);
	sj_set_deinit(&table->set);
	sj_arena_deinit(&table->arena);
}

static bool has_key(const void *item, const void *wanted)
{
	const uint32_t *own = ((const struct sj_stack *)item)->key, *key = wanted;
	return own[SJ_KEY_DEPTH] == key[SJ_KEY_DEPTH] && !memcmp(own, key, sj_key_size(key));
}

struct sj_stack *sj_stack_table_get(struct sj_stack_table *table, uint64_t hash,
				    const uint32_t *key)
{
	struct sj_stack *stack = sj_set_find(&table->set, hash, has_key, key);
	if (stack)
		return stack;
	stack = sj_arena_alloc_aligned(&table->arena, sizeof *stack + sj_key_size(key));
	if (!stack || !sj_vec_reserve(&table->list, 1))
		return NULL;
	*stack = (struct sj_stack){.first = UINT64_MAX};
	memcpy(stack->key, key, sj_key_size(key));
	return sj_set_add(&table->set, hash, stack) ? table->list.at[table->list.count++] = stack
						    : NULL;
}

bool sj_stack_table_know_event(struct sj_stack_table *table, uint32_t event)
{
	while (table->totals.count <= event)
		if (!sj_vec_push(&table->totals, (struct sj_weights){0}))
			return false;
	return true;
}
