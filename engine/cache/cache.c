#include "engine/cache/cache.h"

#include "base/limits.h"
#include "engine/cache/objects.h"
#include "io/file.h"

enum {
	DEFAULT_RETRY_MS = 30000
};

// Evicted tables wait for a grace period, outside the budget.
static size_t garbage_threshold(size_t budget)
{
	return budget ? SJ_MAX(SJ_MIN(budget / 16, 64 * SJ_MIB), SJ_MIB) : 8 * SJ_MIB;
}

enum symjet_result sj_cache_create_private(const struct symjet_cache_options *options,
					   struct symjet_cache **out)
{
	if (options->threads > SJ_MAX_THREADS)
		return sj_fail(SYMJET_INVALID, "options: more than %d threads", SJ_MAX_THREADS);
	struct symjet_cache *cache = calloc(1, sizeof *cache);
	SJ_TRY_ALLOC(cache);
	atomic_init(&cache->refs, 1);
	cache->retry_ms = options->retry_ms ? options->retry_ms : DEFAULT_RETRY_MS;
	cache->budget.limit = options->memory_budget;
	pthread_mutex_init(&cache->lock, NULL);
	pthread_cond_init(&cache->load_ended, NULL);
	pthread_mutex_init(&cache->kept_files.lock, NULL);
	cache->kept_files.most = cache->most_open_sources = sj_files_to_keep();
	sj_looks_init(&cache->looks);
	sj_errands_init(&cache->errands,
			options->threads ? options->threads : symjet_default_threads());
	sj_turnstile_init(&cache->building, cache->errands.parallelism);
	sj_reclaimer_init(&cache->reclaimer, garbage_threshold(options->memory_budget));
	enum symjet_result result = sj_stores_init(&cache->stores, options, cache->retry_ms);
	cache->errands.may_block = sj_stores_may_block(&cache->stores);
	if (result != SYMJET_OK)
		symjet_cache_destroy(cache);
	else
		*out = cache;
	return result;
}

enum symjet_result symjet_cache_create(const struct symjet_cache_options *given,
				       struct symjet_cache **cache)
{
	struct symjet_cache_options options = {0};
	if (given)
		SJ_TRY(sj_copy_in(&options, sizeof options, given));
	SJ_TRY(sj_cache_create_private(&options, cache));
	(*cache)->is_shared = true;
	return SYMJET_OK;
}

struct symjet_cache *sj_cache_acquire(struct symjet_cache *cache)
{
	cache->refs++;
	return cache;
}

void symjet_cache_destroy(struct symjet_cache *cache)
{
	if (!cache || --cache->refs)
		return;
	sj_downloads_stop(cache->stores.downloads);
	sj_errands_deinit(&cache->errands);
	sj_turnstile_deinit(&cache->building);
	sj_objects_deinit(cache);
	sj_rcu_reclaim(&cache->reclaimer, SJ_RECLAIM_ALL);
	sj_set_deinit(&cache->builds);
	sj_looks_deinit(&cache->looks);
	sj_stores_deinit(&cache->stores);
	free(cache);
}
