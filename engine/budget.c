#include "engine/budget.h"

#include "engine/engine.h"

void sj_budget_count(struct sj_budget *budget, const struct sj_loaded *loaded, int sign)
{
	budget->bytes += (uint64_t)sign * sj_loaded_bytes(loaded);
	budget->name_bytes += (uint64_t)sign * loaded->table.name_bytes;
	budget->symbols += (uint64_t)sign * loaded->table.symbol_count;
}

static void point_slots(struct sj_dso *dso, const struct sj_view *by_offset,
			const struct sj_view *by_objdump)
{
	atomic_store_explicit(&dso->slots[SJ_BY_OFFSET], by_offset, memory_order_release);
	atomic_store_explicit(&dso->slots[SJ_BY_OBJDUMP], by_objdump, memory_order_release);
}

// Just behind the hand, where it has longest to live.
static void join_ring(struct sj_budget *budget, struct sj_dso *dso)
{
	struct sj_dso *next = budget->hand ? budget->hand : dso;
	dso->ring_previous = budget->hand ? next->ring_previous : dso;
	dso->ring_next = next;
	dso->ring_previous->ring_next = next->ring_previous = dso;
	budget->hand = next;
	budget->ring_size++;
}

static void leave_ring(struct sj_budget *budget, struct sj_dso *dso)
{
	dso->ring_previous->ring_next = dso->ring_next;
	dso->ring_next->ring_previous = dso->ring_previous;
	if (budget->hand == dso)
		budget->hand = dso->ring_next == dso ? NULL : dso->ring_next;
	budget->ring_size--;
	dso->ring_next = NULL;
}

void sj_budget_admit(struct sj_budget *budget, struct sj_dso *dso, struct sj_loaded *loaded)
{
	sj_budget_count(budget, loaded, 1);
	atomic_store_explicit(&dso->loaded, loaded, memory_order_release);
	point_slots(dso, &loaded->views[SJ_BY_OFFSET], &loaded->views[SJ_BY_OBJDUMP]);
	if (dso->is_fixed)
		return;

	size_t size = sj_loaded_bytes(loaded), most = budget->limit / 4;
	if (dso->evicted_at && budget->evicted_bytes - dso->evicted_at <= most)
		budget->slack = SJ_MIN(budget->slack + size, most);
	else
		budget->slack -= SJ_MIN(budget->slack, size);

	join_ring(budget, dso);
	dso->has_slept = dso->is_spared = false;
}

static void release_table(struct symjet_engine *engine, struct sj_garbage *garbage)
{
	(void)engine;
	struct sj_loaded *loaded = SJ_CONTAINER(garbage, struct sj_loaded, garbage);
	sj_loaded_destroy(&loaded);
}

void sj_budget_evict(struct sj_budget *budget, struct sj_dso *dso)
{
	struct sj_loaded *loaded = atomic_exchange(&dso->loaded, NULL);
	point_slots(dso, &sj_empty_view, &sj_empty_view);
	if (dso->ring_next)
		leave_ring(budget, dso);

	size_t size = sj_loaded_bytes(loaded);
	sj_budget_count(budget, loaded, -1);
	budget->evictions++;
	dso->evicted_at = budget->evicted_bytes += size;
	dso->fingerprint = sj_table_fingerprint(&loaded->table);
	dso->stale = false;
	loaded->garbage.release = release_table;
	sj_rcu_defer(&dso->engine->reclaimer, &loaded->garbage, size);
}

void sj_budget_unpin(struct sj_budget *budget, struct sj_dso *dso)
{
	if (!--dso->pins && dso->loaded && !dso->is_fixed && !dso->ring_next)
		join_ring(budget, dso);
}

void sj_budget_trim(struct sj_budget *budget)
{
	// One turn puts every table to sleep. On the fourth, readers that keep waking
	// theirs can no longer save them.
	size_t turn = budget->ring_size;
	for (size_t step = 0; budget->limit && budget->hand && step < 4 * turn &&
			      budget->bytes > budget->limit + budget->slack;
	     step++) {
		struct sj_dso *dso = budget->hand;
		const struct sj_view *asleep = &dso->loaded->asleep;
		budget->hand = dso->ring_next;
		// Out of the way until it is unpinned, or every trim would walk past it again.
		if (dso->pins) {
			leave_ring(budget, dso);
			continue;
		}
		bool is_awake =
			dso->slots[SJ_BY_OFFSET] != asleep || dso->slots[SJ_BY_OBJDUMP] != asleep;
		if (step >= 3 * turn || !(is_awake || dso->is_spared)) {
			sj_budget_evict(budget, dso);
			continue;
		}
		dso->is_spared = is_awake && dso->has_slept;
		dso->has_slept = true;
		if (is_awake)
			point_slots(dso, asleep, asleep);
	}
}
