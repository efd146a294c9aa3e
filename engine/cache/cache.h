// The life of a cache.
#pragma once

#include "engine/cache/shared.h"

// As symjet_cache_create(), for one engine alone.
enum symjet_result sj_cache_create_private(const struct symjet_cache_options *options,
					   struct symjet_cache **cache);

// symjet_cache_destroy() drops the reference.
struct symjet_cache *sj_cache_acquire(struct symjet_cache *cache);
