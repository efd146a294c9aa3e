#include "engine/cache/object_lines.h"

#include "engine/cache/line_compiler.h"
#include "engine/cache/objects.h"
#include "engine/cache/sparse_object.h"
#include "engine/sync/threads.h"

// Under the cache's lock.
static void take(struct sj_line_hold *hold, struct sj_line_set *set)
{
	hold->set = set;
	set->refs++;
	sj_budget_pin(&set->resident);
	sj_budget_note_use(&set->resident);
}

struct opening {
	struct sj_build *build;
	const struct sj_line_files *files;
	struct sj_line_set *set;
};

static enum symjet_result open_in_turn(void *context)
{
	struct opening *opening = context;
	// Evicted lines linger for a grace period, and should be freed before more are loaded.
	sj_rcu_reclaim(&opening->build->cache->reclaimer, SJ_RECLAIM_IF_FULL);
	return sj_line_set_create(opening->build, opening->files, &opening->set);
}

// Each object searches for itself, since its machine may have other files.
static enum symjet_result load(struct sj_line_hold *hold, struct sj_build *build,
			       enum sj_deferral *deferral)
{
	struct sj_object *object = hold->object;
	struct symjet_cache *cache = object->cache;
	SJ_AUTO(sj_line_files_deinit) struct sj_line_files files = {0};
	SJ_TRY(object->type->find_lines(object, sj_build_table(build), &files));
	const struct sj_elf *dwarf = sj_dwarf_of(&files);
	if (dwarf && !dwarf->stored)
		SJ_TRY(sj_object_read_all(object));
	pthread_mutex_lock(&cache->lock);
	struct sj_line_set *known = sj_lines_find(build, &files);
	// While a file is deferred and nothing better is found, keep the present set, so that its
	// chains stay valid.
	if ((*deferral = files.found.deferral) && !dwarf && !known)
		known = hold->binding->lines.set;
	if (known)
		take(hold, known);
	pthread_mutex_unlock(&cache->lock);
	if (known)
		return SYMJET_OK;
	struct opening opening = {build, &files, NULL};
	SJ_TRY(sj_turnstile_run(&cache->building, open_in_turn, &opening));
	SJ_LOCKED(&cache->lock);
	sj_lines_admit(opening.set);
	take(hold, opening.set);
	return SYMJET_OK;
}

static bool is_due(const struct sj_line_binding *lines)
{
	uint64_t retry_at = lines->retry_at;
	return !lines->set || (retry_at && sj_coarse_ms() >= retry_at);
}

// One thread at a time loads for a build, so that its objects share what is found.
static enum symjet_result take_or_load(struct sj_line_hold *hold, bool waits)
{
	struct symjet_cache *cache = hold->object->cache;
	SJ_LOCKED(&cache->lock);
	struct sj_binding *binding = hold->object->binding;
	if (!(hold->binding = binding))
		return SYMJET_OK;
	struct sj_build *build = binding->build;
	struct sj_line_binding *lines = &binding->lines;
	while (waits && is_due(lines) && build->is_loading_lines)
		sj_errands_wait(&cache->load_ended, &cache->lock);
	if (!waits || build->is_loading_lines || !is_due(lines)) {
		if (lines->set)
			take(hold, lines->set);
		return SYMJET_OK;
	}
	enum sj_deferral deferral = SJ_NOT_DEFERRED;
	build->is_loading_lines = true;
	lines->is_rescanned = false;
	pthread_mutex_unlock(&cache->lock);
	enum symjet_result result = load(hold, build, &deferral);
	pthread_mutex_lock(&cache->lock);
	build->is_loading_lines = false;
	pthread_cond_broadcast(&cache->load_ended);
	SJ_TRY(result);
	sj_lines_bind(lines, hold->set, deferral);
	// A rescan came during the search, which may have missed the file that it was for.
	if (lines->is_rescanned)
		sj_lines_rescan(lines);
	return SYMJET_OK;
}

static void let_go_of_set(struct sj_line_hold *hold)
{
	if (!hold->set)
		return;
	struct symjet_cache *cache = hold->object->cache;
	sj_lines_tidy(hold->set);
	SJ_LOCKED(&cache->lock);
	sj_budget_unpin(&cache->budget, &hold->set->resident);
	sj_lines_release(SJ_TAKE(hold->set));
}

void sj_line_hold_release(struct sj_line_hold *hold)
{
	let_go_of_set(hold);
	if (hold->object)
		sj_object_let_go(hold->object);
	*hold = (struct sj_line_hold){0};
}

enum symjet_result sj_line_hold_acquire(struct sj_object *object, bool waits,
					struct sj_line_hold *out)
{
	if (waits)
		SJ_TRY(sj_object_hold(object));
	else
		sj_object_hold_as_it_is(object);
	SJ_AUTO(sj_line_hold_release) struct sj_line_hold hold = {.object = object};
	SJ_TRY(take_or_load(&hold, waits));
	if (!waits && (!hold.set || is_due(&hold.binding->lines)))
		SJ_TRY(sj_object_request_lines(object, true));
	if (hold.set)
		SJ_TRY(sj_line_set_place_symbols(hold.set));
	*out = hold;
	hold = (struct sj_line_hold){0};
	return SYMJET_OK;
}

// Each run queues the next before it works, which is how more threads join in. A failure is
// dropped: whoever still needs the lines will meet it again.
static void work_in_background(struct sj_errand *errand, bool is_cancelled)
{
	SJ_AUTO(sj_object_release)
	struct sj_object *object = SJ_CONTAINER(errand, struct sj_object, lines_errand);
	struct sj_line_hold hold;
	if (is_cancelled || sj_line_hold_acquire(object, true, &hold) != SYMJET_OK)
		return;
	if (hold.set && sj_lines_are_wanted(hold.set)) {
		sj_object_request_lines(object, false);
		sj_lines_compile_some(hold.set, object);
	}
	let_go_of_set(&hold);
	sj_object_let_go_unused(object);
}

enum symjet_result sj_object_request_lines(struct sj_object *object, bool must)
{
	pthread_mutex_lock(&object->cache->lock);
	if (!object->lines_errand.run)
		object->lines_errand.run = work_in_background;
	pthread_mutex_unlock(&object->cache->lock);
	return sj_object_queue(object, &object->lines_errand, must);
}

static int ascending(const void *a, const void *b)
{
	return SJ_ORDER(*(const uint32_t *)a, *(const uint32_t *)b);
}

static enum symjet_result list_all(const struct sj_line_set *set, sj_units *units)
{
	units->count = 0;
	SJ_TRY_ALLOC(sj_vec_reserve(units, set->directory.unit_count));
	for (uint32_t unit = 0; unit < set->directory.unit_count; unit++)
		units->at[units->count++] = unit;
	return SYMJET_OK;
}

enum symjet_result sj_line_hold_compile(const struct sj_line_hold *hold, sj_units *units,
					bool waits)
{
	sj_vec_sort(units, ascending);
	size_t distinct = 0;
	SJ_EACH (unit, units)
		if (!distinct || *unit != units->at[distinct - 1])
			units->at[distinct++] = *unit;
	units->count = distinct;
	// A caller that needs most units will soon need the rest, and once all are compiled the
	// source can be closed.
	if (2 * distinct > hold->set->directory.unit_count)
		SJ_TRY(list_all(hold->set, units));
	// Waking a thread takes as long as reading several units of an index.
	size_t own = !waits ? 0 : hold->set->kind == SYMJET_LINES_INDEX ? 32 : 1;
	bool is_worth_help;
	SJ_TRY(sj_lines_want(hold->set, units, own, &is_worth_help));
	if (is_worth_help)
		SJ_TRY(sj_object_request_lines(hold->object, !waits));
	if (waits)
		SJ_TRY(sj_lines_compile(hold->set, hold->object, units));
	sj_lines_tidy(hold->set);
	units->count = 0;
	return SYMJET_OK;
}

enum symjet_result sj_line_hold_compile_all(const struct sj_line_hold *hold)
{
	SJ_AUTO_FREE sj_units units = {0};
	SJ_TRY(list_all(hold->set, &units));
	return sj_line_hold_compile(hold, &units, true);
}
