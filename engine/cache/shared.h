// The state of a cache, which any number of engines share.
//
// Its lock guards sets, lists and counts, and nothing slow runs under it: no file is read,
// nothing is hashed but a key, and no callback runs. An engine's lock is taken before it.
#pragma once

#include "engine/cache/budget.h"
#include "engine/cache/kept_files.h"
#include "engine/locate/candidates.h"
#include "engine/locate/look.h"
#include "engine/locate/search_paths.h"
#include "engine/sync/errands.h"
#include "engine/sync/rcu.h"
#include "engine/sync/turnstile.h"
#include "io/linux/clocks.h"

struct symjet_cache {
	// Immutable.
	struct sj_stores stores;
	uint32_t retry_ms;
	size_t most_open_sources;
	bool is_shared; // so it keeps objects that no engine uses, for the next

	atomic_uint refs; // its creator's, and one for each engine
	// These have locks of their own.
	struct sj_looks looks;
	struct sj_kept_files kept_files;
	struct sj_errands errands;
	struct sj_turnstile building; // for making tables
	struct sj_reclaimer reclaimer;
	// These only count.
	_Atomic uint64_t loads, failed_loads, compiled_units;
	_Atomic uint64_t renewals;  // times when a file was to be searched for again
	atomic_size_t open_sources; // of lines, that keep descriptors

	pthread_mutex_t lock; // guards the rest, and what each object, port and build says
	pthread_cond_t load_ended;
	struct sj_set objects; // of files, by claim
	struct sj_set ports;   // of executable maps, by object and shape
	struct sj_set builds;
	struct sj_list idle_objects; // the oldest first
	uint64_t rule_sets_made;
	struct sj_budget budget;
};

// It rises whenever an answer that was given may no longer be the one, or its ids may expire.
static inline uint64_t sj_cache_changes(const struct symjet_cache *cache)
{
	return cache->renewals + cache->budget.evictions;
}

// How many tables to ask for in the background. Only a few: under a budget, those that are
// loaded too early would be evicted unused. More where files may be slow to come.
static inline size_t sj_cache_lookahead(const struct symjet_cache *cache)
{
	size_t for_slow_files = !cache->errands.may_block ? 0 : cache->budget.limit ? 4 : 16;
	return SJ_MAX(2 * ((size_t)cache->errands.parallelism - 1), for_slow_files);
}

// When to search again for a file that has not been found, on sj_coarse_ms(). Never 0.
static inline uint64_t sj_cache_retry_at(const struct symjet_cache *cache,
					 enum sj_deferral deferral)
{
	return deferral == SJ_UNTIL_NEXT_USE ? 1 : sj_coarse_ms() + cache->retry_ms;
}
