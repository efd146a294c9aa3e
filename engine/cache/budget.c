#include "engine/cache/budget.h"

#include "base/result.h"

void sj_budget_admit(struct sj_budget *budget, struct sj_resident *resident, size_t bytes,
		     uint64_t evicted_at)
{
	size_t most_slack = budget->limit / 4;
	if (evicted_at && budget->evicted_bytes - evicted_at <= most_slack)
		budget->slack = SJ_MIN(budget->slack + bytes, most_slack);
	else
		budget->slack -= SJ_MIN(budget->slack, bytes);
	sj_budget_note_use(resident);
	// The ring's end is just behind the evictor's hand, so the new table lives longest there.
	sj_list_append(&budget->ring, &resident->ring);
}

void sj_budget_withdraw(struct sj_budget *budget, struct sj_resident *resident)
{
	if (sj_is_listed(&resident->ring))
		sj_list_remove(&budget->ring, &resident->ring);
}

void sj_budget_dismiss(struct sj_budget *budget, struct sj_resident *resident, size_t bytes)
{
	sj_budget_withdraw(budget, resident);
	budget->evictions++;
	budget->evicted_bytes += bytes;
}

void sj_budget_unpin(struct sj_budget *budget, struct sj_resident *resident)
{
	if (!--resident->pins && !sj_is_listed(&resident->ring))
		sj_list_append(&budget->ring, &resident->ring);
}

static bool is_over(const struct sj_budget *budget)
{
	return budget->limit && budget->bytes > budget->limit + budget->slack;
}

void sj_budget_trim(struct sj_budget *budget)
{
	// The first turn of the ring hides every table. On the fourth turn, even tables that
	// readers keep using are evicted.
	size_t turn = budget->ring.count;
	for (size_t step = 0; budget->ring.first && step < 4 * turn && is_over(budget); step++) {
		struct sj_resident *resident =
			SJ_CONTAINER(budget->ring.first, struct sj_resident, ring);
		budget->ring.first = resident->ring.next;
		// A pinned table leaves the ring until it is unpinned, or every trim would walk
		// past it again.
		if (resident->pins) {
			sj_list_remove(&budget->ring, &resident->ring);
			continue;
		}
		bool is_used =
			atomic_exchange_explicit(&resident->is_used, false, memory_order_relaxed);
		if (step >= 3 * turn || !(is_used || resident->is_spared)) {
			resident->type->evict(resident);
			continue;
		}
		resident->is_spared = is_used && resident->was_hidden;
		resident->was_hidden = true;
		if (is_used)
			resident->type->hide(resident);
	}
}
