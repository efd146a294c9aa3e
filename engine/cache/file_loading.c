#include "engine/cache/file_loading.h"

#include <stdio.h>

#include "engine/cache/binding.h"
#include "engine/sync/threads.h"

struct sj_wanted sj_file_wanted(struct sj_file_object *file)
{
	return (struct sj_wanted){.claim = &file->claim,
				  .stores = &file->object.cache->stores,
				  .watcher = &file->object.watcher,
				  .hints = file->hints};
}

// Once a file has been read, no other may take its place. Where there is a build-id, the search has
// checked that already, but cannot notice that a function has been renamed.
static bool is_another_file(const struct sj_file_object *file, const struct sj_reading *reading)
{
	const struct sj_headers *known = file->object.headers;
	if (!known || !reading->headers)
		return false;
	const struct sj_build_key *last = &file->last_key;
	bool has_other_symbols =
		last->main && reading->build && reading->build->key.main != last->main;
	if (known->layout.header.build_id.length || sj_claim_alias(&file->claim))
		return has_other_symbols && sj_is_believed(file->claim.standing) &&
		       file->had_own_symtab && reading->build->key.main;
	return has_other_symbols || (known->layout.has_offsets &&
				     !sj_layouts_equal(&known->layout, &reading->headers->layout));
}

// If the main file has gone and only a debug file is found, the main file's layout is kept.
static bool keeps_better_layout(const struct sj_headers *known, const struct sj_headers *headers)
{
	return known && !known->layout.is_of_debug_file && headers->layout.is_of_debug_file;
}

static bool adds_to(const struct sj_headers *headers, const struct sj_headers *known)
{
	if (!known)
		return true;
	if (keeps_better_layout(known, headers))
		return false;
	return !sj_layouts_equal(&headers->layout, &known->layout) ||
	       headers->layout.is_proven > known->layout.is_proven ||
	       headers->turn_up.before != known->turn_up.before;
}

static void take_headers(struct sj_file_object *file, struct sj_reading *reading)
{
	struct sj_headers *headers = reading->headers, *known = file->object.headers;
	headers->turn_up.time = file->late_copy_time;
	if (!adds_to(headers, known))
		return;
	headers->replaced = known;
	file->hints.build_id = headers->layout.header.build_id;
	atomic_store_explicit(&file->object.headers, SJ_TAKE(reading->headers),
			      memory_order_release);
}

// A table that differs from the one before it gets ids of its own.
static enum symjet_result take_table(struct sj_file_object *file, struct sj_reading *reading)
{
	struct sj_build *build = reading->build;
	bool is_same = file->first_id && sj_build_keys_equal(&file->last_key, &build->key);
	if (!is_same && build->id_count > UINT32_MAX - file->next_id) {
		reading->failure = SYMJET_BAD_FILE;
		snprintf(reading->problem, sizeof reading->problem,
			 "it has used up its symbol ids");
		return SYMJET_OK;
	}
	uint32_t first_id = is_same ? file->first_id : file->next_id;
	SJ_TRY(sj_bind(&file->object, build, file->object.headers, first_id, true));
	reading->build = NULL;
	file->first_id = first_id;
	file->next_id = first_id + build->id_count;
	file->last_key = build->key;
	file->last_stamp = reading->stamp;
	file->had_own_symtab = !build->key.debug && reading->merits & SJ_HAS_ALL_SYMBOLS;
	file->last_key.section = file->claim.section;
	return SYMJET_OK;
}

static enum symjet_result take_reading(struct sj_file_object *file, struct sj_reading *reading)
{
	SJ_AUTO_FREE char *problem = *reading->problem ? strdup(reading->problem) : NULL;
	SJ_TRY_ALLOC(problem || !*reading->problem);
	// A debug file lacks file offsets, but that is no problem if they are known already.
	if (reading->headers && keeps_better_layout(file->object.headers, reading->headers))
		free(SJ_TAKE(problem));
	else if (reading->headers)
		take_headers(file, reading);
	if (reading->build)
		SJ_TRY(take_table(file, reading));
	file->merits = reading->merits;
	free(file->problem);
	file->problem = SJ_TAKE(problem);
	return SYMJET_OK;
}

// Passes the outcome of a load of symbols on to the load of headers, unless that is under way too.
static void share_outcome(struct sj_object *object, const struct sj_load *done,
			  enum symjet_status failure, uint64_t retry_at)
{
	struct sj_load *headers = &object->headers_load;
	if (done == headers || headers->state == SJ_LOADING || sj_load_is_due(done, 0))
		return;
	if (object->headers &&
	    (failure != SJ_DEFERRED || sj_file_of(object)->merits & SJ_HAS_LAYOUT))
		sj_load_end(headers, SYMJET_RESOLVED, UINT64_MAX);
	else
		sj_load_end(headers, failure, retry_at);
}

static bool has_result(const struct sj_object *object, const struct sj_load *load)
{
	return load == &object->symbols_load ? object->binding != NULL : object->headers != NULL;
}

// Whether a file that `supply` has deferred could add to what is at hand.
static bool awaits(const struct sj_file_object *file, const struct sj_load *load, unsigned merits)
{
	const struct sj_object *object = &file->object;
	if (!has_result(object, load))
		return true;
	if (load == &object->headers_load)
		return !((file->merits | merits) & SJ_HAS_LAYOUT);
	return file->merits != SJ_ALL_MERITS || object->binding->build->is_lost;
}

// Applies a reading to the object. What the object has is kept unless the reading is better.
static enum symjet_result install(struct sj_file_object *file, struct sj_load *load,
				  struct sj_reading *reading)
{
	struct sj_object *object = &file->object;
	if (is_another_file(file, reading)) {
		sj_reading_deinit(reading);
		*reading = (struct sj_reading){.failure = SYMJET_WRONG_BUILD,
					       .problem = "changed since it was first read"};
	}
	if (!has_result(object, load) || reading->build)
		SJ_TRY(take_reading(file, reading));
	else if (load == &object->headers_load && reading->headers)
		take_headers(file, reading);

	enum symjet_status failure = has_result(object, load) ? SYMJET_RESOLVED : reading->failure;
	uint64_t retry_at = sj_cache_retry_at(object->cache, SJ_NOT_DEFERRED);
	if (reading->deferral && awaits(file, load, reading->merits)) {
		failure = SJ_DEFERRED;
		retry_at = sj_cache_retry_at(object->cache, reading->deferral);
	}
	object->may_get_offsets = reading->skipped_executable && !file->hints.needs_offsets;
	object->cache->failed_loads += failure && failure != SJ_DEFERRED;
	sj_load_end(load, failure, failure ? retry_at : UINT64_MAX);
	share_outcome(object, load, failure, retry_at);
	if (sj_load_is_unsettled(&object->symbols_load, 0))
		sj_ports_hide(object);
	return SYMJET_OK;
}

// Call it under the cache's lock, which it drops while files are read.
static enum symjet_result read_files(struct sj_file_object *file, struct sj_load *load)
{
	struct sj_object *object = &file->object;
	struct symjet_cache *cache = object->cache;
	struct sj_wanted wanted = sj_file_wanted(file);
	wanted.headers_only = load == &object->headers_load;
	const struct sj_binding *binding = object->binding;
	// Only what is better than the table in hand is worth building.
	unsigned least_merits = binding && !binding->build->is_lost ? file->merits + 1 : 0;
	enum sj_load_state before = load->state;
	SJ_AUTO(sj_reading_deinit) struct sj_reading reading = {0};
	sj_load_begin(load);
	pthread_mutex_unlock(&cache->lock);
	enum symjet_result result = sj_read_files(cache, &wanted, least_merits, &reading);
	pthread_mutex_lock(&cache->lock);
	result = result ? result : install(file, load, &reading);
	if (result != SYMJET_OK)
		load->state = before;
	pthread_cond_broadcast(&cache->load_ended);
	return result;
}

// Waits while another thread does the load. With `helps`, this thread runs queued errands
// meanwhile. The caller rules that out if their files may be slow to come.
static void await(struct symjet_cache *cache, const struct sj_load *load, bool helps)
{
	while (load->state == SJ_LOADING) {
		pthread_mutex_unlock(&cache->lock);
		bool has_helped = helps && sj_errands_help(&cache->errands);
		pthread_mutex_lock(&cache->lock);
		if (!has_helped && load->state == SJ_LOADING)
			sj_errands_wait(&cache->load_ended, &cache->lock);
	}
}

static enum symjet_result ensure(struct sj_object *object, struct sj_load *load)
{
	if (!sj_load_is_due(load, sj_coarse_ms()))
		return SYMJET_OK;
	SJ_LOCKED(&object->cache->lock);
	await(object->cache, load,
	      load == &object->symbols_load && !object->cache->errands.may_block);
	if (sj_load_is_due(load, sj_coarse_ms()))
		SJ_TRY(read_files(sj_file_of(object), load));
	sj_budget_trim(&object->cache->budget);
	return SYMJET_OK;
}

enum symjet_result sj_file_load_headers(struct sj_object *object)
{
	return ensure(object, &object->headers_load);
}

enum symjet_result sj_file_load_symbols(struct sj_object *object)
{
	return ensure(object, &object->symbols_load);
}

void sj_file_renew(struct sj_file_object *file, unsigned merits)
{
	struct sj_object *object = &file->object;
	unsigned lacking = merits & ~file->merits;
	// If the symbols were never looked for, no earlier answer can go out of date.
	bool has_answered = object->symbols_load.state != SJ_ABSENT;
	if (!object->headers || lacking & ~(unsigned)SJ_HAS_ALL_SYMBOLS)
		sj_load_renew(&object->headers_load);
	const struct sj_binding *binding = object->binding;
	if (!binding || lacking || binding->build->is_lost) {
		sj_load_renew(&object->symbols_load);
		sj_ports_hide(object);
		object->cache->renewals += has_answered;
	}
}
