// Which tables stay in memory: the clock algorithm, at no cost to lookups.
//
// The hand puts a table to sleep (see struct sj_loaded), and evicts one that it
// finds still asleep. One that has been woken is spared a further turn, or a stream
// of tables that are used once would push it out with them. Everything here needs
// the loader's lock, unless the DSO is not yet, or no longer, published.
#pragma once

#include "engine/dso.h"

struct sj_budget {
	size_t limit; // 0 for none
	// How far the limit is stretched. It grows when a table comes back that a
	// little more room would have kept, and shrinks with every other load.
	size_t slack;
	uint64_t evicted_bytes;
	struct sj_dso *hand; // in the ring of tables that can be evicted
	size_t ring_size;
	// Relaxed: these only count.
	_Atomic uint64_t bytes, name_bytes, symbols, evictions;
};

// Publishes a bound table.
void sj_budget_admit(struct sj_budget *budget, struct sj_dso *dso, struct sj_loaded *loaded);

// Unpublishes an unpinned one, and frees it after a grace period.
void sj_budget_evict(struct sj_budget *budget, struct sj_dso *dso);

// Takes one off the DSO's `pins`.
void sj_budget_unpin(struct sj_budget *budget, struct sj_dso *dso);

// Evicts until the tables fit, or none is left that can go.
void sj_budget_trim(struct sj_budget *budget);

// Adds a table to the counters, or with -1 takes it off. Needs no lock.
void sj_budget_count(struct sj_budget *budget, const struct sj_loaded *loaded, int sign);

// Tells the hand that a table is in use. For readers, inside their section.
static inline void sj_budget_wake(struct sj_dso *dso, const struct sj_loaded *loaded,
				  enum sj_side side)
{
	// Only ever from this table's own `asleep`, so an eviction is never undone.
	const struct sj_view *asleep = &loaded->asleep;
	if (atomic_load_explicit(&dso->slots[side], memory_order_relaxed) == asleep)
		atomic_compare_exchange_strong(&dso->slots[side], &asleep, &loaded->views[side]);
}
