#include "engine/cache/rule_set.h"

#include "engine/cache/shared.h"
#include "engine/sync/threads.h"

void sj_rules_count_bytes(struct sj_rule_set *set, size_t bytes)
{
	set->bytes += bytes;
	set->object->cache->budget.bytes += bytes;
}

static void destroy(struct sj_rule_set *set)
{
	struct sj_budget *budget = &set->object->cache->budget;
	sj_budget_withdraw(budget, &set->resident);
	budget->bytes -= set->bytes;
	for (struct sj_rule_part *part = set->parts; part < set->parts + SJ_RULE_ORIGINS; part++) {
		for (size_t i = 0; part->source && i < part->source->units.count; i++)
			free(part->tables[i]);
		free(part->tables);
		sj_rule_source_close(&part->source);
	}
	free(set);
}

void sj_rules_drop(struct sj_object *object)
{
	struct sj_rule_set *set = SJ_TAKE(object->rules);
	if (set && !set->resident.pins)
		destroy(set);
}

void sj_rules_rescan(struct sj_object *object)
{
	if (object->rules && object->rules->may_gain)
		sj_rules_drop(object);
}

// A rule set needs no hiding: sj_rules_acquire() notes each use.
static void hide(struct sj_resident *resident)
{
	(void)resident;
}

static void evict(struct sj_resident *resident)
{
	struct sj_rule_set *set = SJ_CONTAINER(resident, struct sj_rule_set, resident);
	sj_budget_dismiss(&set->object->cache->budget, resident, set->bytes);
	sj_rules_drop(set->object);
}

static const struct sj_resident_type rule_set_type = {hide, evict};

enum symjet_result sj_rules_acquire(struct sj_object *object, struct sj_rule_set **out)
{
	SJ_LOCKED(&object->cache->lock);
	struct sj_rule_set *set = object->rules;
	if (!set) {
		SJ_TRY_ALLOC(set = object->rules = malloc(sizeof *set));
		*set = (struct sj_rule_set){object, ++object->cache->rule_sets_made,
					    PTHREAD_MUTEX_INITIALIZER,
					    .resident.type = &rule_set_type};
		sj_rules_count_bytes(set, sizeof *set);
		sj_budget_admit(&object->cache->budget, &set->resident, 0, 0);
	}
	sj_budget_pin(&set->resident);
	sj_budget_note_use(&set->resident);
	*out = set;
	return SYMJET_OK;
}

void sj_rules_release(struct sj_rule_set *set)
{
	struct symjet_cache *cache = set->object->cache;
	SJ_LOCKED(&cache->lock);
	sj_budget_unpin(&cache->budget, &set->resident);
	if (set != set->object->rules && !set->resident.pins)
		destroy(set);
	sj_budget_trim(&cache->budget);
}
