#include "engine/loader.h"

#include <string.h>

#include "engine/engine.h"
#include "engine/jit.h"
#include "engine/reading.h"
#include "engine/sync/threads.h"
#include "io/linux/host.h"

void sj_loader_init(struct sj_loader *loader, unsigned parallelism)
{
	pthread_mutex_init(&loader->lock, NULL);
	pthread_cond_init(&loader->work_queued, NULL);
	pthread_cond_init(&loader->load_ended, NULL);
	loader->parallelism = parallelism;
}

// Hands the queue's reference to the caller.
static struct sj_dso *dequeue(struct sj_loader *loader)
{
	struct sj_dso *dso = loader->queue;
	if (dso) {
		loader->queue = dso->next_queued;
		loader->queue_length--;
		dso->queued = false;
	}
	return dso;
}

void sj_loader_deinit(struct sj_loader *loader)
{
	pthread_mutex_lock(&loader->lock);
	loader->stopping = true;
	pthread_cond_broadcast(&loader->work_queued);
	pthread_mutex_unlock(&loader->lock);
	SJ_EACH (thread, &loader->threads)
		pthread_join(*thread, NULL);
	free(loader->threads.at);
	for (struct sj_dso *dso; (dso = dequeue(loader));)
		sj_dso_release(&dso);
}

static enum symjet_result copy_wanted(struct sj_dso *dso, struct sj_arena *strings,
				      struct sj_wanted *wanted)
{
	*wanted =
		(struct sj_wanted){.identity = dso->identity,
				   .sighting_count = SJ_MIN(dso->sightings_made, SJ_MAX_SIGHTINGS)};
	// Once a file has been read, no other may take its place.
	const struct sj_facts *facts = dso->facts;
	if (facts && facts->header.build_id.length)
		wanted->identity.build_id = facts->header.build_id;
	else if (facts)
		wanted->stamp = facts->stamp;
	for (size_t i = 0; i < wanted->sighting_count; i++) {
		struct sj_sighting *seen = &wanted->sightings[i];
		*seen = dso->sightings[i];
		SJ_TRY_ALLOC(!seen->path ||
			     (seen->path = sj_arena_copy(strings, seen->path, strlen(seen->path))));
	}
	return SYMJET_OK;
}

enum symjet_result sj_loader_wanted(struct symjet_engine *engine, struct sj_dso *dso,
				    struct sj_arena *strings, struct sj_wanted *wanted)
{
	SJ_LOCKED(&engine->loader.lock);
	return copy_wanted(dso, strings, wanted);
}

// A table that differs from the one before it gets ids of its own.
static bool number_symbols(struct sj_dso *dso, const struct sj_table *table)
{
	if (dso->evicted_at && dso->fingerprint == sj_table_fingerprint(table))
		return true;
	if (table->range_count > UINT32_MAX - dso->next_id)
		return false;
	dso->first_id = dso->next_id;
	dso->next_id += table->range_count;
	return true;
}

// Under a symfs or from a supplier, nothing else shows that a file without a build-id
// has been replaced.
static void refuse_other_layout(const struct sj_facts *known, struct sj_reading *reading)
{
	if (!known || !reading->facts || known->header.build_id.length || !known->has_offsets ||
	    sj_facts_same_layout(known, reading->facts))
		return;
	sj_reading_deinit(reading);
	*reading = (struct sj_reading){.failure = SYMJET_WRONG_BUILD,
				       .problem = "changed since it was first read"};
}

static enum symjet_result install(struct symjet_engine *engine, struct sj_dso *dso,
				  struct sj_reading *reading)
{
	refuse_other_layout(dso->facts, reading);
	char *problem = *reading->problem ? strdup(reading->problem) : NULL;
	SJ_TRY_ALLOC(problem || !*reading->problem);
	free(dso->problem);
	dso->problem = problem;

	struct sj_facts *known = dso->facts;
	if (reading->facts && (!known || (!known->has_offsets && reading->facts->has_offsets))) {
		reading->facts->previous = known;
		atomic_store_explicit(&dso->facts, SJ_TAKE(reading->facts), memory_order_release);
	}
	if (reading->loaded && !number_symbols(dso, &reading->loaded->table)) {
		reading->failure = SYMJET_BAD_FILE;
	} else if (reading->loaded) {
		sj_loaded_bind(reading->loaded, dso->facts, dso->first_id, dso->id);
		sj_budget_admit(&engine->budget, dso, SJ_TAKE(reading->loaded));
		engine->loader.loads++;
	}
	engine->loader.failed_loads += reading->failure != 0;
	atomic_store_explicit(&dso->retry_at, sj_coarse_ms() + engine->retry_ms,
			      memory_order_relaxed);
	atomic_store_explicit(&dso->failure, reading->failure, memory_order_release);
	return SYMJET_OK;
}

static bool needs_reading(const struct sj_dso *dso, bool headers_only)
{
	if (dso->is_fixed || dso->jit || (headers_only ? dso->facts != NULL : dso->loaded != NULL))
		return false;
	return sj_dso_absence(dso, sj_coarse_ms()) == SYMJET_PENDING;
}

static void heed_news(struct sj_dso *dso, unsigned news)
{
	const struct sj_loaded *loaded = dso->loaded;
	if (!news)
		return;
	atomic_store_explicit(&dso->retry_at, 1, memory_order_relaxed);
	dso->stale |= loaded && (!loaded->facts->has_offsets ||
				 (news & SJ_NEWS_OF_DEBUG_FILE && loaded->stripped));
}

// Drops the lock meanwhile. The DSO must not be busy.
static enum symjet_result read_files(struct symjet_engine *engine, struct sj_dso *dso,
				     bool headers_only)
{
	struct sj_loader *loader = &engine->loader;
	SJ_AUTO(sj_arena_deinit) struct sj_arena strings = {0};
	SJ_AUTO(sj_reading_deinit) struct sj_reading reading = {0};
	struct sj_wanted wanted;
	SJ_TRY(copy_wanted(dso, &strings, &wanted));
	wanted.headers_only = headers_only;
	dso->busy = true;
	dso->news = 0;
	dso->requested &= headers_only;
	pthread_mutex_unlock(&loader->lock);
	enum symjet_result result = sj_read_dso(&engine->paths, &wanted, &reading);
	pthread_mutex_lock(&loader->lock);
	dso->busy = false;
	pthread_cond_broadcast(&loader->load_ended);
	result = result ? result : install(engine, dso, &reading);
	heed_news(dso, dso->news);
	return result;
}

static void tidy(struct symjet_engine *engine, struct sj_dso *dso)
{
	if ((dso->stale || dso->forgotten) && dso->loaded && !dso->pins && !dso->is_fixed)
		sj_budget_evict(&engine->budget, dso);
	sj_budget_trim(&engine->budget);
}

// Serves the head of the queue. A failure is dropped: whoever still needs the
// table will meet it again.
static void serve_queue(struct symjet_engine *engine)
{
	struct sj_loader *loader = &engine->loader;
	SJ_AUTO(sj_dso_release) struct sj_dso *dso = dequeue(loader);
	if (dso->jit) {
		pthread_mutex_unlock(&loader->lock);
		sj_jit_refresh(dso->jit);
		pthread_mutex_lock(&loader->lock);
	} else if (dso->requested && !dso->busy && needs_reading(dso, false)) {
		read_files(engine, dso, false);
		// Not yet its own victim: it has had no chance to be used.
		bool is_wanted = !dso->forgotten && !dso->stale;
		dso->pins += is_wanted;
		tidy(engine, dso);
		if (is_wanted)
			sj_budget_unpin(&engine->budget, dso);
	}
}

static void *run_background(void *context)
{
	struct symjet_engine *engine = context;
	struct sj_loader *loader = &engine->loader;
	SJ_LOCKED(&loader->lock);
	while (!loader->stopping) {
		if (!loader->queue) {
			loader->idle_threads++;
			pthread_cond_wait(&loader->work_queued, &loader->lock);
			loader->idle_threads--;
			continue;
		}
		serve_queue(engine);
		pthread_mutex_unlock(&loader->lock);
		sj_engine_collect(engine);
		pthread_mutex_lock(&loader->lock);
	}
	return NULL;
}

static enum symjet_result add_thread(struct symjet_engine *engine)
{
	struct sj_loader *loader = &engine->loader;
	SJ_TRY_ALLOC(sj_vec_reserve(&loader->threads, 1));
	SJ_TRY(sj_thread_start(&loader->threads.at[loader->threads.count], run_background, engine,
			       false));
	loader->threads.count++;
	return SYMJET_OK;
}

enum symjet_result sj_loader_request(struct symjet_engine *engine, struct sj_dso *dso, bool must)
{
	struct sj_loader *loader = &engine->loader;
	SJ_LOCKED(&loader->lock);
	if (!dso->jit && !needs_reading(dso, false))
		return SYMJET_OK;
	if (loader->idle_threads <= loader->queue_length &&
	    loader->threads.count < loader->parallelism - !must) {
		enum symjet_result result = add_thread(engine);
		if (result != SYMJET_OK && must && !loader->threads.count)
			return result;
	}
	dso->requested = true;
	if (dso->queued || !loader->threads.count)
		return SYMJET_OK;
	dso->queued = true;
	dso->next_queued = NULL;
	*(loader->queue ? &loader->queue_last->next_queued : &loader->queue) = sj_dso_acquire(dso);
	loader->queue_last = dso;
	loader->queue_length++;
	pthread_cond_signal(&loader->work_queued);
	return SYMJET_OK;
}

static enum symjet_result ensure(struct symjet_engine *engine, struct sj_dso *dso,
				 bool headers_only)
{
	struct sj_loader *loader = &engine->loader;
	while (dso->busy && needs_reading(dso, headers_only))
		if (loader->queue && !headers_only)
			serve_queue(engine);
		else
			pthread_cond_wait(&loader->load_ended, &loader->lock);
	return !dso->busy && needs_reading(dso, headers_only)
		       ? read_files(engine, dso, headers_only)
		       : SYMJET_OK;
}

enum symjet_result sj_loader_pin(struct symjet_engine *engine, struct sj_dso *dso)
{
	SJ_LOCKED(&engine->loader.lock);
	dso->pins++;
	enum symjet_result result = ensure(engine, dso, false);
	if (result != SYMJET_OK)
		sj_budget_unpin(&engine->budget, dso);
	tidy(engine, dso);
	return result;
}

void sj_loader_unpin(struct symjet_engine *engine, struct sj_dso *dso)
{
	pthread_mutex_lock(&engine->loader.lock);
	sj_budget_unpin(&engine->budget, dso);
	tidy(engine, dso);
	pthread_mutex_unlock(&engine->loader.lock);
	sj_engine_collect(engine);
}

enum symjet_result sj_loader_read_headers(struct symjet_engine *engine, struct sj_dso *dso)
{
	SJ_LOCKED(&engine->loader.lock);
	return ensure(engine, dso, true);
}

static void look_again(struct symjet_engine *engine, struct sj_dso *dso, unsigned news)
{
	if (dso->is_fixed)
		return;
	dso->news |= news;
	heed_news(dso, news);
	tidy(engine, dso);
}

void sj_loader_look_again(struct symjet_engine *engine, struct sj_dso *dso)
{
	SJ_LOCKED(&engine->loader.lock);
	look_again(engine, dso, SJ_NEWS_OF_FILE | SJ_NEWS_OF_DEBUG_FILE);
}

static bool same_path(const struct sj_sighting *a, const struct sj_sighting *b)
{
	return a->path && b->path ? !strcmp(a->path, b->path) : a->path == b->path;
}

// The first stays, as the likeliest to be long-lived. Of the rest the oldest goes,
// unless another can without the loss of a path.
static size_t least_useful(const struct sj_sighting *known, const struct sj_sighting *seen)
{
	for (size_t i = 1; i < SJ_MAX_SIGHTINGS; i++)
		for (size_t other = 0; other < SJ_MAX_SIGHTINGS; other++)
			if (same_path(&known[i], other == i ? seen : &known[other]))
				return i;
	return 1;
}

static bool adds_nothing(const struct sj_sighting *seen, const struct sj_sighting *known)
{
	if (!same_path(seen, known))
		return false;
	if (seen->flags & SYMJET_MAP_LIVE && seen->pid != known->pid)
		return false;
	// Only an executable map can tell where a debug file's code lay.
	return seen->flags & SYMJET_MAP_DATA || seen->flags == known->flags;
}

enum symjet_result sj_loader_note_sighting(struct symjet_engine *engine, struct sj_dso *dso,
					   const struct sj_sighting *seen)
{
	SJ_LOCKED(&engine->loader.lock);
	size_t made = dso->sightings_made;
	for (size_t i = 0; i < SJ_MIN(made, SJ_MAX_SIGHTINGS); i++)
		if (adds_nothing(seen, &dso->sightings[i]))
			return SYMJET_OK;
	struct sj_sighting copy = *seen;
	SJ_TRY_ALLOC(!seen->path || (copy.path = strdup(seen->path)));
	size_t place = made < SJ_MAX_SIGHTINGS ? made : least_useful(dso->sightings, seen);
	free((char *)dso->sightings[place].path);
	for (; made >= SJ_MAX_SIGHTINGS && place + 1 < SJ_MAX_SIGHTINGS; place++)
		dso->sightings[place] = dso->sightings[place + 1];
	dso->sightings[place] = copy;
	dso->sightings_made++;
	look_again(engine, dso, SJ_NEWS_OF_FILE);
	return SYMJET_OK;
}

void sj_loader_forget(struct symjet_engine *engine, struct sj_dso *dso)
{
	SJ_LOCKED(&engine->loader.lock);
	dso->forgotten = true;
	tidy(engine, dso);
}
