#include "engine/cache/line_binding.h"

struct sj_line_set *sj_lines_find(const struct sj_build *build, const struct sj_line_files *files)
{
	uint64_t identity = sj_line_files_identity(files), site = sj_line_files_site(files);
	SJ_EACH_LINK (link, &build->line_sets) {
		struct sj_line_set *set = SJ_CONTAINER(link, struct sj_line_set, siblings);
		if (set->identity == identity && (!set->has_links || set->site == site))
			return set;
	}
	return NULL;
}

static void unlist(struct sj_line_set *set)
{
	if (sj_is_listed(&set->siblings))
		sj_list_remove(&set->build->line_sets, &set->siblings);
}

void sj_lines_release(struct sj_line_set *set)
{
	if (--set->refs)
		return;
	struct symjet_cache *cache = set->build->cache;
	unlist(set);
	sj_budget_withdraw(&cache->budget, &set->resident);
	sj_line_set_discard(set);
}

static void await_better(struct sj_line_binding *binding, struct sj_line_set *set,
			 enum sj_deferral deferral)
{
	set->was_provisional = true;
	binding->retry_at = sj_cache_retry_at(set->build->cache, deferral);
}

void sj_lines_bind(struct sj_line_binding *binding, struct sj_line_set *set,
		   enum sj_deferral deferral)
{
	if (set->lost_its_file)
		deferral = deferral ? deferral : SJ_UNTIL_NEXT_USE;
	else if (deferral && !sj_line_set_lacks(set))
		deferral = SJ_NOT_DEFERRED;
	if (deferral)
		await_better(binding, set, deferral);
	if (binding->set != set) {
		sj_lines_unbind(binding);
		set->refs++;
		sj_list_append(&set->bindings, &binding->siblings);
		atomic_store_explicit(&binding->set, set, memory_order_release);
	}
	if (!deferral)
		binding->retry_at = 0;
}

void sj_lines_unbind(struct sj_line_binding *binding)
{
	struct sj_line_set *set = atomic_exchange(&binding->set, NULL);
	if (!set)
		return;
	sj_list_remove(&set->bindings, &binding->siblings);
	sj_lines_release(set);
}

void sj_lines_rescan(struct sj_line_binding *binding)
{
	binding->is_rescanned = true;
	if (!binding->set || !(binding->retry_at || sj_line_set_lacks(binding->set)))
		return;
	unlist(binding->set);
	// `supply` may defer the file again, and then the present set is better than nothing.
	if (binding->retry_at)
		await_better(binding, binding->set, SJ_UNTIL_NEXT_USE);
	else
		sj_lines_unbind(binding);
}

void sj_lines_defer(struct sj_line_set *set)
{
	unlist(set);
	set->was_provisional = set->lost_its_file = true;
	SJ_EACH_LINK (link, &set->bindings)
		await_better(SJ_CONTAINER(link, struct sj_line_binding, siblings), set,
			     SJ_UNTIL_NEXT_USE);
}

// A line set needs no hiding: readers note each use anyway, once for many rows.
static void hide(struct sj_resident *resident)
{
	(void)resident;
}

// The last binding takes the set with it.
static void evict(struct sj_resident *resident)
{
	struct sj_line_set *set = SJ_CONTAINER(resident, struct sj_line_set, resident);
	struct sj_budget *budget = &set->build->cache->budget;
	struct sj_list *bindings = &set->bindings;
	sj_budget_dismiss(budget, resident, set->bytes);
	set->build->lines_evicted_at = budget->evicted_bytes;
	set->build->evicted_line_bytes = set->bytes;
	for (size_t left = bindings->count; left; left--)
		sj_lines_unbind(SJ_CONTAINER(bindings->first, struct sj_line_binding, siblings));
}

bool sj_lines_evict_one(struct sj_build *build)
{
	if (!build->line_sets.first)
		return false;
	evict(&SJ_CONTAINER(build->line_sets.first, struct sj_line_set, siblings)->resident);
	return true;
}

static const struct sj_resident_type line_set_type = {hide, evict};

// An empty set records only that one object's search failed, so it is not shared.
void sj_lines_admit(struct sj_line_set *set)
{
	if (set->kind)
		sj_list_append(&set->build->line_sets, &set->siblings);
	set->resident.type = &line_set_type;
	// A set that comes back after eviction is likely to grow as large as it was.
	const struct sj_build *build = set->build;
	sj_budget_admit(&build->cache->budget, &set->resident,
			SJ_MAX(set->bytes, build->evicted_line_bytes), build->lines_evicted_at);
}
