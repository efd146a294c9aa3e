// The state of something that is read on demand: an object's headers, or one of its tables.
//
//   ABSENT --> LOADING --> READY --(evicted)--> ABSENT
//                 |          `--(rescan)--> LOADING, while the old table still serves
//                 `--> FAILED --(its time is up, or there is news)--> LOADING
//
// A load also counts as failed while `supply` has deferred a file. A poorer table may serve then.
#pragma once

#include <stdatomic.h>

#include "symjet.h"

// The status of a load whose file `supply` has deferred, and of the rows that miss meanwhile.
// Callers see it as SYMJET_PENDING. It needs a value of its own because, inside the engine,
// SYMJET_PENDING makes a row wait for a load.
#define SJ_DEFERRED ((enum symjet_status)(SYMJET_FIRST_SYMBOL - 1))

static inline enum symjet_status sj_status_shown(enum symjet_status status)
{
	return status == SJ_DEFERRED ? SYMJET_PENDING : status;
}

enum sj_load_state {
	SJ_ABSENT,
	SJ_LOADING,
	SJ_READY,
	SJ_FAILED,
};

// A zeroed one is absent. All changes need the cache's lock.
struct sj_load {
	enum sj_load_state state;
	bool has_news; // which the search that is under way may have missed
	// For readers: when to load, on sj_coarse_ms(), and why it failed. The release store to
	// the first pairs with the acquire load in sj_load_is_due().
	_Atomic uint64_t due_ms;
	_Atomic uint32_t failure;
};

static inline bool sj_load_is_due(const struct sj_load *load, uint64_t now_ms)
{
	return now_ms >= atomic_load_explicit(&load->due_ms, memory_order_acquire);
}

// A status; 0 unless the latest attempt failed.
static inline enum symjet_status sj_load_failure(const struct sj_load *load)
{
	return atomic_load_explicit(&load->failure, memory_order_relaxed);
}

// Whether lookups must take the plain way, which alone heeds a load that is due or deferred.
static inline bool sj_load_is_unsettled(const struct sj_load *load, uint64_t now_ms)
{
	return sj_load_is_due(load, now_ms) || sj_load_failure(load) == SJ_DEFERRED;
}

static inline void sj_load_begin(struct sj_load *load)
{
	load->state = SJ_LOADING;
	load->has_news = false;
}

// Ready unless there is a `failure`. Either way, it is loaded again from `due_ms` on.
static inline void sj_load_end(struct sj_load *load, enum symjet_status failure, uint64_t due_ms)
{
	load->state = failure ? SJ_FAILED : SJ_READY;
	atomic_store_explicit(&load->failure, failure, memory_order_relaxed);
	atomic_store_explicit(&load->due_ms, load->has_news ? 0 : due_ms, memory_order_release);
	load->has_news = false;
}

// There is reason to search again.
static inline void sj_load_renew(struct sj_load *load)
{
	load->has_news = load->state == SJ_LOADING;
	atomic_store_explicit(&load->due_ms, 0, memory_order_release);
}

static inline void sj_load_evict(struct sj_load *load)
{
	load->state = load->state == SJ_LOADING ? SJ_LOADING : SJ_ABSENT;
	atomic_store_explicit(&load->due_ms, 0, memory_order_release);
}
