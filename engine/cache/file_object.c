#include "engine/cache/file_object.h"

#include <stdio.h>

#include "engine/cache/binding.h"
#include "engine/cache/objects.h"
#include "engine/cache/reading.h"
#include "engine/sync/threads.h"

struct file_object {
	struct sj_object object;
	struct sj_claim claim; // immutable

	// Under the cache's lock.
	struct sj_hints hints; // owns `late_copy`, which is set once
	uint64_t late_copy_time;
	unsigned merits; // of the files that its table, or else its headers, came from
	char *problem;
	// The table that was last bound, whose ids the same table gets again.
	struct sj_build_key last_key;
	uint64_t last_stamp;
	bool had_own_symtab;
	uint32_t first_id, next_id;
	char text[];
};

static const struct sj_object_type file_type;

static struct file_object *file_of(const struct sj_object *object)
{
	return SJ_CONTAINER(object, struct file_object, object);
}

static struct sj_wanted wanted_of(struct file_object *file)
{
	return (struct sj_wanted){.claim = &file->claim,
				  .stores = &file->object.cache->stores,
				  .watcher = &file->object.watcher,
				  .hints = file->hints};
}

// Once a file has been read, no other may take its place. Where there is a build-id, the search
// has seen to that, unless a function has been renamed.
static bool is_another_file(const struct file_object *file, const struct sj_reading *reading)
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

// A main file that has gone leaves its layout behind.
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

static void take_headers(struct file_object *file, struct sj_reading *reading)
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
static enum symjet_result take_table(struct file_object *file, struct sj_reading *reading)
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

static enum symjet_result take_reading(struct file_object *file, struct sj_reading *reading)
{
	SJ_AUTO_FREE char *problem = *reading->problem ? strdup(reading->problem) : NULL;
	SJ_TRY_ALLOC(problem || !*reading->problem);
	// A debug file's lost offsets are no problem where they are known from before.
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

// What a search for one thing shows of the other, unless that is being loaded too.
static void share_outcome(struct sj_object *object, const struct sj_load *done,
			  enum symjet_status failure, uint64_t retry_at)
{
	struct sj_load *headers = &object->headers_load;
	if (done == headers || headers->state == SJ_LOADING || sj_load_is_due(done, 0))
		return;
	if (object->headers && (failure != SJ_DEFERRED || file_of(object)->merits & SJ_HAS_LAYOUT))
		sj_load_end(headers, SYMJET_RESOLVED, UINT64_MAX);
	else
		sj_load_end(headers, failure, retry_at);
}

static bool has_result(const struct sj_object *object, const struct sj_load *load)
{
	return load == &object->symbols_load ? object->binding != NULL : object->headers != NULL;
}

// Whether a file that `supply` has deferred could add to what is at hand.
static bool awaits(const struct file_object *file, const struct sj_load *load, unsigned merits)
{
	const struct sj_object *object = &file->object;
	if (!has_result(object, load))
		return true;
	if (load == &object->headers_load)
		return !((file->merits | merits) & SJ_HAS_LAYOUT);
	return file->merits != SJ_ALL_MERITS || object->binding->build->is_lost;
}

// What works is kept unless something better has been found.
static enum symjet_result install(struct file_object *file, struct sj_load *load,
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

// Drops the lock meanwhile.
static enum symjet_result read_files(struct file_object *file, struct sj_load *load)
{
	struct sj_object *object = &file->object;
	struct symjet_cache *cache = object->cache;
	struct sj_wanted wanted = wanted_of(file);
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

// While another thread loads it, this one works ahead for others, unless their files may be
// slow to come.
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
		SJ_TRY(read_files(file_of(object), load));
	sj_budget_trim(&object->cache->budget);
	return SYMJET_OK;
}

static enum symjet_result load_headers(struct sj_object *object)
{
	return ensure(object, &object->headers_load);
}

static enum symjet_result load_symbols(struct sj_object *object)
{
	return ensure(object, &object->symbols_load);
}

// Makes the next use search again, if that could gain one of these merits.
static void renew(struct file_object *file, unsigned merits)
{
	struct sj_object *object = &file->object;
	unsigned lacking = merits & ~file->merits;
	if (!object->headers || lacking & ~(unsigned)SJ_HAS_ALL_SYMBOLS)
		sj_load_renew(&object->headers_load);
	const struct sj_binding *binding = object->binding;
	if (!binding || lacking || binding->build->is_lost) {
		sj_load_renew(&object->symbols_load);
		sj_ports_hide(object);
	}
}

static void rescan(struct sj_object *object)
{
	renew(file_of(object), SJ_ALL_MERITS);
}

static void describe(struct sj_object *object, struct symjet_dso_info *info)
{
	const struct file_object *file = file_of(object);
	if (!info->elf_class || sj_claim_alias(&file->claim))
		info->build_id = file->claim.build_id;
	// A module's build-id and an objdump address together always mean its .text.
	if (object->kind == SYMJET_DSO_MODULE && strcmp(file->claim.section, ".text") != 0)
		info->build_id.length = 0;
	SJ_LOCKED(&object->cache->lock);
	const struct sj_binding *binding = object->binding;
	const char *problem =
		binding && binding->build->sparse ? binding->build->sparse->problem : NULL;
	problem = problem ? problem : file->problem;
	if (sj_load_failure(&object->symbols_load) == SJ_DEFERRED || info->status == SYMJET_PENDING)
		problem = SJ_AWAITED;
	snprintf(info->problem, sizeof info->problem, "%s", problem ? problem : "");
}

static struct sj_wanted copy_wanted(struct sj_object *object)
{
	SJ_LOCKED(&object->cache->lock);
	return wanted_of(file_of(object));
}

static enum symjet_result list_places(struct sj_object *object, symjet_place_fn *report,
				      void *context)
{
	SJ_AUTO(sj_found_deinit) struct sj_found found = {0};
	struct sj_wanted wanted = copy_wanted(object);
	wanted.report = report;
	wanted.report_context = context;
	return sj_find_files(&wanted, &found);
}

static enum symjet_result find_files(struct sj_object *object, struct sj_found *found)
{
	struct sj_wanted wanted = copy_wanted(object);
	return sj_find_files(&wanted, found);
}

static enum symjet_result find_lines(struct sj_object *object, const struct sj_table *symbols,
				     struct sj_line_files *files)
{
	(void)symbols;
	struct sj_wanted wanted = copy_wanted(object);
	pthread_mutex_lock(&object->cache->lock);
	const struct file_object *file = file_of(object);
	uint64_t stamp =
		file->last_key.id.length || sj_claim_alias(&file->claim) ? 0 : file->last_stamp;
	pthread_mutex_unlock(&object->cache->lock);
	return sj_find_line_files(&wanted, stamp, files);
}

static enum symjet_result collect(struct sj_object *object, const struct sj_collector *collector)
{
	if (object->kind == SYMJET_DSO_OTHER)
		return SYMJET_OK;
	struct sj_wanted wanted = copy_wanted(object);
	SJ_TRY(sj_collect_elf(collector, &wanted));
	if (collector->to.names_only)
		return SYMJET_OK;
	SJ_AUTO(sj_line_files_deinit) struct sj_line_files files = {0};
	SJ_TRY(find_lines(object, NULL, &files));
	return sj_collect_lines(collector, &files);
}

static void destroy(struct sj_object *object)
{
	struct file_object *file = file_of(object);
	free((char *)file->hints.late_copy);
	free(file->problem);
	free(file);
}

static const struct sj_object_type file_type = {
	.load_headers = load_headers,
	.load_symbols = load_symbols,
	.find_files = find_files,
	.find_lines = find_lines,
	.rescan = rescan,
	.describe = describe,
	.list_places = list_places,
	.collect = collect,
	.destroy = destroy,
	.is_kept_idle = true,
};

// Every map of a proven file fits it.
static bool has_claim(const void *object, const void *wanted)
{
	const struct sj_claim *own = &file_of(object)->claim, *claim = wanted;
	return sj_claims_alike(own, claim) &&
	       (claim->standing == SJ_PROVEN || sj_shapes_equal(own->code, claim->code));
}

enum symjet_result sj_file_object_open(struct symjet_cache *cache, const struct sj_claim *claim,
				       struct sj_object **object)
{
	uint64_t hash = sj_claim_hash(claim);
	bool is_shared = sj_claim_is_portable(claim);
	SJ_LOCKED(&cache->lock);
	if (is_shared && (*object = sj_set_find(&cache->objects, hash, has_claim, claim))) {
		// No rescan has reached it while no engine had it.
		if (sj_is_listed(&(*object)->idle))
			sj_object_rescan_locked(*object);
		sj_object_revive(*object);
		return SYMJET_OK;
	}
	SJ_AUTO_FREE struct file_object *file = calloc(1, sizeof *file + sj_claim_text_size(claim));
	SJ_TRY_ALLOC(file && (!is_shared || sj_set_add(&cache->objects, hash, &file->object)));
	file->claim = *claim;
	sj_claim_move_text(&file->claim, file->text);
	file->hints.code = claim->code;
	file->next_id = SYMJET_FIRST_SYMBOL;
	sj_object_init(&file->object, &file_type, cache, claim->kind, file->claim.name);
	file->object.hash = hash;
	file->object.is_findable = is_shared;
	*object = &SJ_TAKE(file)->object;
	return SYMJET_OK;
}

const struct sj_claim *sj_object_claim(const struct sj_object *object)
{
	return object->type == &file_type ? &file_of(object)->claim : NULL;
}

// The first stays, as the likeliest to be long-lived. Of the rest the oldest goes.
static bool add_live_map(struct sj_live_map *known, struct sj_live_map live)
{
	size_t count = 0;
	for (; count < SJ_LIVE_MAPS && known[count].pid; count++)
		if (known[count].pid == live.pid)
			return false;
	if (count == SJ_LIVE_MAPS)
		memmove(&known[1], &known[2], (--count - 1) * sizeof *known);
	known[count] = live;
	return true;
}

// For an object that was read before any executable map of it was known.
static void check_fit(struct file_object *file)
{
	const struct sj_headers *headers = file->object.headers;
	struct sj_inferred_layout inferred;
	if (headers && sj_layout_of_map(&headers->layout, file->hints.code, &inferred))
		return;
	file->merits &= ~(unsigned)SJ_FITS_ITS_MAP;
	if (headers || file->object.symbols_load.state == SJ_LOADING)
		renew(file, SJ_FITS_ITS_MAP);
}

void sj_object_note_map(struct sj_object *object, struct sj_live_map live, struct sj_shape code)
{
	if (object->type != &file_type)
		return;
	struct file_object *file = file_of(object);
	SJ_LOCKED(&object->cache->lock);
	if (code.length && !file->hints.code.length) {
		file->hints.code = code;
		if (file->claim.standing != SJ_PROVEN)
			check_fit(file);
	}
	// Only a file that is not at its path gains from another way to it.
	if (live.pid && add_live_map(file->hints.live_maps, live) && !file->claim.is_at_hand)
		renew(file, SJ_HAS_MAIN_FILE);
}

enum symjet_result sj_object_note_copy(struct sj_object *object, const char *path, uint64_t time)
{
	if (object->type != &file_type)
		return SYMJET_OK;
	struct file_object *file = file_of(object);
	SJ_LOCKED(&object->cache->lock);
	if (file->hints.late_copy || object->is_findable)
		return SYMJET_OK;
	SJ_TRY_ALLOC(file->hints.late_copy = strdup(path));
	file->late_copy_time = time;
	renew(file, 0);
	return SYMJET_OK;
}

void sj_object_need_offsets(struct sj_object *object)
{
	if (!object->may_get_offsets)
		return;
	SJ_LOCKED(&object->cache->lock);
	if (!object->may_get_offsets)
		return;
	file_of(object)->hints.needs_offsets = true;
	renew(file_of(object), SJ_HAS_LAYOUT);
	object->may_get_offsets = false;
}

void sj_object_note_layout(struct sj_object *object)
{
	if (object->type == &file_type && !(file_of(object)->merits & SJ_HAS_MAIN_FILE))
		file_of(object)->merits &= ~(unsigned)SJ_HAS_LAYOUT;
	sj_object_rescan_locked(object);
}
