// An engine is one machine: its processes, and ids for the objects that they map. All that has
// been read of files is the cache's.
#pragma once

#include "engine/cache/shared.h"
#include "engine/locate/site.h"
#include "engine/machine/history.h"

// Threads count in different cache lines, picked by hash.
#define SJ_STRIPES 64

struct sj_stripe {
	_Alignas(64) _Atomic uint64_t frames[SYMJET_STATUS_COUNT];
};

struct symjet_engine {
	struct symjet_cache *cache; // a reference
	const struct sj_search *search;
	struct sj_site site;
	atomic_bool is_replaying;

	_Alignas(64) struct sj_history history;
	_Alignas(64) struct sj_registry registry;
	_Alignas(64) struct sj_writers writers;
	struct sj_stripe stripes[SJ_STRIPES];
};
