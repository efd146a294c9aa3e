#include "engine/cache/build.h"

#include <stdio.h>

#include "base/build_id.h"
#include "engine/sync/threads.h"
#include "io/elf/build_symbols.h"

bool sj_build_keys_equal(const struct sj_build_key *a, const struct sj_build_key *b)
{
	return a->main == b->main && a->debug == b->debug && sj_build_ids_equal(&a->id, &b->id) &&
	       !strcmp(a->section, b->section);
}

static uint64_t hash_of(const struct sj_build_key *key)
{
	// The build-id is hashed too: programs that differ only in their code have the same digests
	// of their symbols.
	uint64_t hash =
		sj_hash_bytes(sj_hash_mix(key->main, key->debug), key->id.bytes, key->id.length);
	return sj_hash_bytes(hash, key->section, strlen(key->section));
}

static bool has_key(const void *build, const void *key)
{
	return sj_build_keys_equal(&((const struct sj_build *)build)->key, key);
}

size_t sj_build_bytes(const struct sj_build *build)
{
	return sizeof *build + build->table.bytes +
	       atomic_load_explicit(&build->later_bytes, memory_order_relaxed);
}

void sj_build_add_bytes(struct sj_build *build, size_t bytes)
{
	if (bytes) {
		build->later_bytes += bytes;
		build->cache->budget.bytes += bytes;
	}
}

static void count(const struct sj_build *build, int sign)
{
	struct sj_budget *budget = &build->cache->budget;
	budget->bytes += (uint64_t)sign * sj_build_bytes(build);
	budget->name_bytes += (uint64_t)sign * build->table.name_bytes;
	budget->symbols += (uint64_t)sign * build->symbol_count;
}

static void destroy(struct sj_garbage *garbage)
{
	struct sj_build *build = SJ_CONTAINER(garbage, struct sj_build, garbage);
	sj_demangled_deinit(&build->demangled);
	sj_table_deinit(&build->table);
	sj_sparse_destroy(&build->sparse);
	free(build);
}

static void unlist(struct sj_build *build)
{
	if (build->is_findable)
		sj_set_remove(&build->cache->builds, hash_of(&build->key), build);
	build->is_findable = false;
}

void sj_build_lose(struct sj_build *build)
{
	build->is_lost = true;
	unlist(build);
}

void sj_build_complete(struct sj_build *build, const struct sj_table *table)
{
	struct sj_budget *budget = &build->cache->budget;
	build->table = *table;
	budget->bytes += table->bytes;
	budget->name_bytes += table->name_bytes;
	sj_kept_files_drop(&build->cache->kept_files, build);
	atomic_store_explicit(&build->extent, table->block ? SJ_WHOLE_TABLE : SJ_ALL_GROUPS,
			      memory_order_release);
}

void sj_build_unpin(struct sj_build *build)
{
	if (build->is_admitted)
		sj_budget_unpin(&build->cache->budget, &build->resident);
	else
		build->resident.pins--;
}

void sj_build_release(struct sj_build *build)
{
	struct symjet_cache *cache = build->cache;
	if (--build->refs)
		return;
	unlist(build);
	if (build->sparse)
		sj_kept_files_drop(&cache->kept_files, build);
	if (build->state == SJ_READY)
		count(build, -1);
	if (build->is_admitted)
		sj_budget_dismiss(&cache->budget, &build->resident, sj_build_bytes(build));
	build->garbage.release = destroy;
	sj_rcu_defer(&cache->reclaimer, &build->garbage, sj_build_bytes(build));
}

static void take(struct sj_build *build)
{
	build->refs++;
	sj_budget_pin(&build->resident);
}

static void give_up(struct sj_build *build)
{
	sj_build_unpin(build);
	sj_build_release(build);
}

// Gives a ready build, or a new one that this thread must make.
static enum symjet_result find_or_begin(struct symjet_cache *cache, const struct sj_build_key *key,
					struct sj_build **out, bool *is_new)
{
	SJ_LOCKED(&cache->lock);
	for (struct sj_build *known;
	     key && (known = sj_set_find(&cache->builds, hash_of(key), has_key, key));) {
		take(known);
		while (known->state == SJ_LOADING)
			pthread_cond_wait(&cache->load_ended, &cache->lock);
		if (known->state == SJ_READY) {
			*out = known;
			*is_new = false;
			return SYMJET_OK;
		}
		// The other thread failed, perhaps on its own copy of the file or for a passing
		// fault. So try again.
		give_up(known);
	}
	const char *section = key ? key->section : "";
	SJ_AUTO_FREE struct sj_build *build = calloc(1, sizeof *build + strlen(section) + 1);
	SJ_TRY_ALLOC(build && (!key || sj_set_add(&cache->builds, hash_of(key), build)));
	if (key)
		build->key = *key;
	build->key.section = memcpy(build->section, section, strlen(section) + 1);
	build->cache = cache;
	build->state = SJ_LOADING;
	build->is_findable = key != NULL;
	take(build);
	*out = SJ_TAKE(build);
	*is_new = true;
	return SYMJET_OK;
}

static enum symjet_result finish(struct sj_build *build, enum symjet_result result)
{
	struct symjet_cache *cache = build->cache;
	SJ_LOCKED(&cache->lock);
	build->state = result ? SJ_FAILED : SJ_READY;
	pthread_cond_broadcast(&cache->load_ended);
	if (result == SYMJET_OK) {
		const struct sj_stored_head *head =
			build->sparse ? &build->sparse->stored->head : NULL;
		build->extent = head ? SJ_SOME_GROUPS : SJ_WHOLE_TABLE;
		build->id_count = head ? head->span_count + SJ_WINDOW : build->table.range_count;
		build->symbol_count = head ? head->symbol_count : build->table.symbol_count;
		count(build, 1);
	} else {
		unlist(build);
		give_up(build);
	}
	return result;
}

enum symjet_result sj_build_of_symbols(struct symjet_cache *cache, const struct sj_build_key *key,
				       const struct sj_symbol *symbols, size_t symbol_count,
				       struct sj_build **out)
{
	struct sj_build *build;
	bool is_new;
	SJ_TRY(find_or_begin(cache, key, &build, &is_new));
	if (is_new)
		SJ_TRY(finish(build, sj_table_init(&build->table, symbols, symbol_count)));
	*out = build;
	return SYMJET_OK;
}

static enum symjet_result read_table(struct sj_build *build, const struct sj_found *found)
{
	struct sj_build_symbols read = {0};
	enum symjet_result result =
		sj_elf_build_symbols(found->main, found->debug, build->section, &read);
	result =
		result ? result : sj_table_init(&build->table, read.symbols.at, read.symbols.count);
	sj_large_free(read.symbols.at);
	build->is_stripped = read.stripped;
	memcpy(build->problem, read.problem, sizeof build->problem);
	return result ? result : sj_found_unchanged(found);
}

static enum symjet_result read_sparse(struct sj_build *build, const struct sj_elf *index)
{
	size_t bytes = 0;
	SJ_TRY(sj_sparse_create(index->stored, index->fd, &build->sparse, &bytes));
	build->later_bytes = bytes;
	build->is_stripped = !index->has_symtab;
	snprintf(build->problem, sizeof build->problem, "%s", index->stored->head.symbol_problem);
	sj_kept_files_put(&build->cache->kept_files, build, index->fd);
	return SYMJET_OK;
}

// Opening an index is quick, so it does not wait for a turn at the `building` turnstile.
static enum symjet_result build_of_index(struct symjet_cache *cache, const struct sj_elf *index,
					 const char *section, struct sj_build **out)
{
	sj_rcu_reclaim(&cache->reclaimer, SJ_RECLAIM_IF_FULL);
	struct sj_build_key key = {index->header.build_id, 0, index->stored->digest, section};
	struct sj_build *build;
	bool is_new;
	SJ_TRY(find_or_begin(cache, &key, &build, &is_new));
	if (is_new)
		SJ_TRY(finish(build, read_sparse(build, index)));
	cache->loads += is_new;
	*out = build;
	return SYMJET_OK;
}

struct order {
	struct symjet_cache *cache;
	const struct sj_found *found;
	const char *section;
	struct sj_build **build;
};

static enum symjet_result build_in_turn(void *context)
{
	const struct order *order = context;
	const struct sj_found *found = order->found;
	struct symjet_cache *cache = order->cache;
	// An evicted table lingers for a grace period, and should be freed before another is made.
	sj_rcu_reclaim(&cache->reclaimer, SJ_RECLAIM_IF_FULL);
	struct sj_build_key key = {
		.id = (found->main ? found->main : found->debug)->header.build_id,
		.section = order->section};
	if (found->main)
		SJ_TRY(sj_elf_digest(found->main, &key.main));
	if (found->debug)
		SJ_TRY(sj_elf_digest(found->debug, &key.debug));
	SJ_TRY(sj_found_unchanged(found));
	struct sj_build *build;
	bool is_new;
	SJ_TRY(find_or_begin(cache, &key, &build, &is_new));
	if (is_new)
		SJ_TRY(finish(build, read_table(build, found)));
	cache->loads += is_new;
	*order->build = build;
	return SYMJET_OK;
}

// Making a table takes several times its size, so the turnstile limits how many are made at once.
enum symjet_result sj_build_of_files(struct symjet_cache *cache, const struct sj_found *found,
				     const char *section, struct sj_build **build)
{
	const struct sj_elf *index = sj_found_index(found);
	if (index)
		return build_of_index(cache, index, section, build);
	return sj_turnstile_run(&cache->building, build_in_turn,
				&(struct order){cache, found, section, build});
}

enum symjet_result sj_build_symbol(struct sj_build *build, uint32_t number, bool demangle,
				   struct symjet_symbol *symbol)
{
	uint32_t needed;
	struct sj_sparse *sparse = build->sparse;
	const struct sj_table *table = sj_build_table(build);
	if (table ? !sj_table_symbol(table, number, symbol)
		  : sj_sparse_symbol(sparse, number, symbol, &needed) != SYMJET_RESOLVED)
		return SYMJET_NOT_FOUND;
	if (!demangle)
		return SYMJET_OK;
	size_t bytes = 0;
	enum symjet_result result =
		sj_demangled_get(&build->demangled, build->id_count, number, symbol, &bytes);
	sj_build_add_bytes(build, bytes);
	return result;
}
