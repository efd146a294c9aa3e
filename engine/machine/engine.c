// The life of an engine, and its counters.
#include "base/limits.h"
#include "engine/cache/cache.h"
#include "engine/machine/machine.h"
#include "engine/sync/threads.h"

const char *symjet_version(void)
{
	return SJ_VERSION;
}

const char *symjet_status_name(enum symjet_status status)
{
	static const char *const names[SYMJET_STATUS_COUNT] = {
		"ok",        "no-map",    "no-file", "wrong-build", "bad-file",
		"no-symbol", "bad-input", "pending", "ambiguous"};
	return (size_t)status < SJ_COUNT(names) ? names[status] : "?";
}

static enum symjet_result open_cache(const struct symjet_options *options,
				     struct symjet_cache **cache)
{
	struct symjet_cache_options own = {.debug_dirs = options->debug_dirs,
					   .buildid_dir = options->buildid_dir,
					   .supply = options->supply,
					   .supply_context = options->supply_context,
					   .memory_budget = options->memory_budget,
					   .threads = options->threads,
					   .retry_ms = options->retry_ms,
					   .debuginfod = options->debuginfod};
	if (!options->cache)
		return sj_cache_create_private(&own, cache);
	if (own.debug_dirs || own.buildid_dir || own.supply || own.memory_budget || own.threads ||
	    own.retry_ms || own.debuginfod)
		return sj_fail(
			SYMJET_INVALID,
			"options: with a cache, debug_dirs, buildid_dir, supply, "
			"memory_budget, threads, retry_ms and debuginfod are the cache's to set");
	*cache = sj_cache_acquire(options->cache);
	return SYMJET_OK;
}

enum symjet_result symjet_engine_create(const struct symjet_options *given,
					struct symjet_engine **out)
{
	struct symjet_options options = {0};
	if (given)
		SJ_TRY(sj_copy_in(&options, sizeof options, given));
	const struct sj_search *search = sj_search_select(options.search);
	if (!search)
		return sj_fail(SYMJET_INVALID, "this CPU cannot run that search routine");
	if ((unsigned)options.machine > SYMJET_OTHER_MACHINE)
		return sj_fail(SYMJET_INVALID, "options: no such value of `machine`");

	SJ_AUTO_FREE struct symjet_engine *made = sj_zeroed_lines(sizeof *made);
	SJ_TRY_ALLOC(made);
	SJ_TRY(open_cache(&options, &made->cache));
	struct symjet_engine *engine = SJ_TAKE(made);
	struct symjet_cache *cache = engine->cache;
	engine->search = search;
	pthread_mutex_init(&engine->writers.lock, NULL);
	// Engines that share a cache may be thousands.
	sj_reclaimer_init(&engine->writers.reclaimer,
			  options.cache ? SJ_MIB / 4 : cache->reclaimer.threshold);
	sj_registry_init(&engine->registry, &engine->writers, cache, search);
	sj_history_init(&engine->history, &engine->registry,
			options.process_limit ? options.process_limit : SJ_MAX_PROCESSES);
	enum symjet_result result =
		sj_site_init(&engine->site, &options, &cache->stores, &cache->looks);
	if (result != SYMJET_OK)
		symjet_engine_destroy(engine);
	else
		*out = engine;
	return result;
}

void symjet_engine_destroy(struct symjet_engine *engine)
{
	if (!engine)
		return;
	sj_rcu_reclaim(&engine->writers.reclaimer, SJ_RECLAIM_ALL);
	sj_history_deinit(&engine->history);
	sj_registry_deinit(&engine->registry);
	sj_site_deinit(&engine->site);
	sj_rcu_reclaim(&engine->cache->reclaimer, SJ_RECLAIM_IF_IDLE);
	symjet_cache_destroy(engine->cache);
	free(engine);
}

struct symjet_cache *symjet_engine_cache(struct symjet_engine *engine)
{
	return engine->cache;
}

enum symjet_result symjet_engine_stats(struct symjet_engine *engine, struct symjet_stats *out)
{
	const struct symjet_cache *cache = engine->cache;
	struct symjet_stats stats = {
		.loads = cache->loads,
		.failed_loads = cache->failed_loads,
		.evictions = cache->budget.evictions,
		.table_bytes = cache->budget.bytes,
		.name_bytes = cache->budget.name_bytes,
		.symbols = cache->budget.symbols,
		.line_bytes = cache->budget.line_bytes,
		.compiled_units = cache->compiled_units,
		.garbage_bytes = cache->reclaimer.bytes + engine->writers.reclaimer.bytes,
	};
	for (size_t stripe = 0; stripe < SJ_STRIPES; stripe++)
		for (size_t status = 0; status < SYMJET_STATUS_COUNT; status++)
			stats.frames[status] += engine->stripes[stripe].frames[status];
	SJ_LOCKED(&engine->writers.lock);
	stats.dsos = engine->registry.count;
	stats.processes = engine->history.process_count;
	stats.dropped_processes = engine->history.dropped;
	return sj_copy_out(out, &stats, sizeof stats);
}
