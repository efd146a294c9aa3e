// Which tables stay in memory: the clock algorithm, at no cost to lookups.
//
// Tables are kept in a ring, and the "hand" is the evictor's place in it. To learn whether a table
// is still used, the hand hides it. The next lookup finds it hidden, takes the slow path once, and
// shows it again. The hand evicts a table that it finds still hidden. A table that has been shown
// again is spared for one more turn. Otherwise a stream of tables that are used only once would
// push it out too. All but the counters need the cache's lock.
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#include "base/list.h"

struct sj_resident;

struct sj_resident_type {
	void (*hide)(struct sj_resident *resident);
	// Must call sj_budget_dismiss(), for it or for a part that can go first.
	void (*evict)(struct sj_resident *resident);
};

// A table that can be evicted, of whatever kind.
struct sj_resident {
	const struct sj_resident_type *type;
	// Relaxed, and needs no lock: readers set it, and the hand clears it.
	atomic_bool is_used;
	size_t pins;
	struct sj_link ring; // unlisted while the hand has found it pinned
	bool was_hidden;     // since it was loaded
	bool is_spared;      // the hand will pass it once more
};

struct sj_budget {
	size_t limit; // 0 for none
	// How far the limit is stretched. It grows when a table comes back that a
	// little more room would have kept, and shrinks with every other load.
	size_t slack;
	uint64_t evicted_bytes;
	struct sj_list ring; // the hand is at its first
	// Relaxed: these only count.
	_Atomic uint64_t bytes, name_bytes, line_bytes, symbols, evictions;
};

// For a table whose bytes are counted. `evicted_at` is what `evicted_bytes` was when it last
// went, or 0.
void sj_budget_admit(struct sj_budget *budget, struct sj_resident *resident, size_t bytes,
		     uint64_t evicted_at);
// Both take a table out of the ring: `dismiss` when it is evicted, `withdraw` when it goes for any
// other reason.
void sj_budget_withdraw(struct sj_budget *budget, struct sj_resident *resident);
void sj_budget_dismiss(struct sj_budget *budget, struct sj_resident *resident, size_t bytes);

static inline void sj_budget_pin(struct sj_resident *resident)
{
	resident->pins++;
}

void sj_budget_unpin(struct sj_budget *budget, struct sj_resident *resident);

// Evicts until the tables fit, or none is left that can go.
void sj_budget_trim(struct sj_budget *budget);

// For readers. It writes only once in each turn of the hand.
static inline void sj_budget_note_use(struct sj_resident *resident)
{
	if (!atomic_load_explicit(&resident->is_used, memory_order_relaxed))
		atomic_store_explicit(&resident->is_used, true, memory_order_relaxed);
}
