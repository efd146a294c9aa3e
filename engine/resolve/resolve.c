// Resolving a batch. Each slice of SJ_SLICE rows takes one read-side section. Its rows go through
// the search routines first, and those that the routines leave unanswered go through the plain
// lookup. Rows that need a table loaded, or JIT code, wait until the section is over.
#include "engine/resolve/resolve.h"

#include <string.h>

#include "engine/cache/file_object.h"
#include "engine/cache/objects.h"
#include "engine/cache/sparse_object.h"
#include "engine/resolve/lookup.h"
#include "engine/resolve/waiting.h"

struct resolution {
	struct sj_lookup lookup;
	const struct sj_search *search;
	struct symjet_batch batch;
	struct symjet_frame *frames;
	uint8_t *spans; // may be NULL
	struct sj_chunk chunk;
	uint32_t returns[SJ_CHUNK]; // a column of flags, if the batch is all return addresses
	struct sj_waiting waiting;
	uint64_t counts[SYMJET_STATUS_COUNT]; // of misses
};

// Sets the kernel's bit for a user row too, so that this one bit says that the row has a mode.
static uint32_t with_user_as_kernel(uint32_t flags)
{
	_Static_assert(SYMJET_ADDR_USER >> 1 == SYMJET_ADDR_KERNEL, "the two bits are neighbours");
	return flags | flags >> 1;
}

// Splits the chunk into runs, and gives it flags only if a row is a return address.
static void find_runs(struct resolution *resolution, size_t first, struct sj_columns columns)
{
	const struct symjet_batch *batch = &resolution->batch;
	struct sj_chunk *chunk = &resolution->chunk;
	columns.flags = batch->flags ? batch->flags + first : NULL;
	uint32_t any = columns.flags ? 0 : batch->flag,
		 all = columns.flags ? UINT32_MAX : batch->flag;
	for (size_t i = 0; columns.flags && i < chunk->count; i++) {
		any |= columns.flags[i];
		all &= with_user_as_kernel(columns.flags[i]);
	}
	chunk->flags = !(any & SYMJET_ADDR_RETURN) ? NULL
		       : columns.flags             ? columns.flags
						   : resolution->returns;
	if (all & SYMJET_ADDR_KERNEL || (!columns.flags && all & SYMJET_ADDR_USER))
		columns.addrs = NULL; // every row says whether it is kernel or user
	chunk->columns = columns;
	if (columns.ids || columns.flags || columns.times || columns.addrs) {
		resolution->search->find_runs(chunk);
	} else {
		chunk->runs[0] = (struct sj_run){.end = (uint16_t)chunk->count};
		chunk->run_count = 1;
	}
}

// A run whose process has changed since the run's time. Its history is searched only after those of
// all such runs have been prefetched.
struct lagging {
	struct sj_run *run;
	const struct sj_node *history;
	uint64_t time;
};

static struct lagging fetch_history(struct sj_run *run, const struct sj_process *process,
				    uint64_t time)
{
	for (size_t line = 0; line < 4; line++)
		__builtin_prefetch((const char *)process->history + 64 * line);
	return (struct lagging){run, process->history, time};
}

static void use_older_maps(const struct sj_search *search, const struct lagging *lagging)
{
	const struct sj_version *version = search->floor(lagging->history, lagging->time).value;
	lagging->run->flat = version ? version->flat : NULL;
	lagging->run->root = version ? version->maps : NULL;
}

static uint64_t start_of(const struct sj_node *maps)
{
	return maps ? maps->keys[0] : UINT64_MAX;
}

static void search_runtime(struct resolution *resolution, size_t first)
{
	const struct symjet_batch *batch = &resolution->batch;
	const struct sj_lookup *lookup = &resolution->lookup;
	struct sj_chunk *chunk = &resolution->chunk;
	// Rows with no mode are split at the kernel's start, unless there is only one side.
	struct sj_query query = sj_batch_row(batch, first);
	uint64_t kernel_start = start_of(sj_maps_at(lookup->kernel, query.time));
	if (!batch->pids && !sj_lookup_process(lookup, batch->pid))
		kernel_start = 0;
	find_runs(resolution, first,
		  (struct sj_columns){
			  .ids = batch->pids ? batch->pids + first : NULL,
			  .times = batch->times ? batch->times + first : NULL,
			  .addrs = kernel_start && kernel_start != UINT64_MAX ? chunk->addrs : NULL,
			  .kernel_start = kernel_start,
		  });
	struct lagging lagging[SJ_CHUNK];
	size_t lagging_count = 0;
	for (struct sj_run *run = chunk->runs; run < chunk->runs + chunk->run_count; run++) {
		query = sj_batch_row(batch, first + run->first);
		bool has_mode = query.flags & (SYMJET_ADDR_KERNEL | SYMJET_ADDR_USER);
		run->in_kernel =
			query.flags & SYMJET_ADDR_KERNEL || query.pid == SYMJET_KERNEL_PID ||
			(!has_mode && kernel_start != UINT64_MAX && query.addr >= kernel_start);
		// At this run's time, the kernel may have started lower.
		bool is_unsure = !has_mode && !run->in_kernel &&
				 start_of(sj_maps_at(lookup->kernel, query.time)) < kernel_start;
		const struct sj_process *process = NULL;
		if (!is_unsure && !(query.flags & SYMJET_ADDR_GUEST))
			process = run->in_kernel ? lookup->kernel
						 : sj_lookup_process(lookup, query.pid);
		run->root = NULL;
		run->flat = process ? process->flat : NULL;
		if (process && query.time < process->since)
			lagging[lagging_count++] = fetch_history(run, process, query.time);
	}
	for (size_t i = 0; i < lagging_count; i++)
		use_older_maps(resolution->search, &lagging[i]);
	resolution->search->in_runs(chunk);
}

static void search_dsos(struct resolution *resolution, size_t first)
{
	const struct symjet_batch *batch = &resolution->batch;
	struct sj_chunk *chunk = &resolution->chunk;
	find_runs(resolution, first,
		  (struct sj_columns){.ids = batch->dsos ? batch->dsos + first : NULL});
	for (struct sj_run *run = chunk->runs; run < chunk->runs + chunk->run_count; run++) {
		struct sj_query query = sj_batch_row(batch, first + run->first);
		const struct sj_dso *dso =
			query.flags & SYMJET_ADDR_GUEST
				? NULL
				: sj_registry_peek(&resolution->lookup.engine->registry, query.dso);
		run->in_kernel = query.flags & SYMJET_ADDR_KERNEL;
		chunk->ranges[run->first] =
			dso ? &dso->whole[batch->space == SYMJET_SPACE_OBJDUMP] : &sj_empty_range;
	}
	resolution->search->in_ranges(chunk);
}

static void finish(struct resolution *resolution, size_t row, struct symjet_frame frame)
{
	frame.symbol = frame.symbol == SJ_DEFERRED ? SYMJET_PENDING : frame.symbol;
	resolution->frames[row] = frame;
	resolution->counts[symjet_frame_status(&frame)]++;
}

// If a range has both a file and a JIT table, the file is asked first, so that the row waits for
// one object at a time.
static void answer(struct resolution *resolution, size_t row, struct sj_answer answer)
{
	struct symjet_frame frame = answer.frame;
	bool is_pending = frame.symbol == SYMJET_PENDING;
	if (!is_pending && !answer.jit.dso) {
		finish(resolution, row, frame);
		return;
	}
	resolution->frames[row] = frame;
	sj_waiting_add(&resolution->waiting, row, is_pending ? frame.dso : answer.jit.dso,
		       answer.jit.mapper);
}

static void look_up(struct resolution *resolution, size_t row)
{
	struct sj_query query = sj_batch_row(&resolution->batch, row);
	answer(resolution, row,
	       sj_lookup_frame(&resolution->lookup, resolution->batch.space, &query));
}

// At 0, the byte before wraps around. At UINT64_MAX, a search routine tries another address.
static bool is_at_either_end(uint64_t addr)
{
	return addr == 0 || addr == UINT64_MAX;
}

// Whether both the address and the byte before it lie past the range. `addr` is not 0.
static bool is_past_range(uint64_t addr, const struct sj_range *range)
{
	return addr - 1 > range->last;
}

// Most rows that routines leave in a user stack are JIT code, or stray values from a
// broken chain of frame pointers. The range that the routine found settles both.
static void finish_left(struct resolution *resolution, size_t first)
{
	const struct sj_chunk *chunk = &resolution->chunk;
	struct sj_query last = {0};
	const struct sj_version *version = NULL;
	for (size_t i = 0; i < chunk->left_count; i++) {
		const struct sj_range *range = chunk->ranges[chunk->left[i]];
		size_t row = first + chunk->left[i];
		struct sj_query query = sj_batch_row(&resolution->batch, row);
		bool is_user = resolution->batch.space == SYMJET_SPACE_RUNTIME &&
			       (query.flags & ~(uint32_t)SYMJET_ADDR_RETURN) == SYMJET_ADDR_USER &&
			       !is_at_either_end(query.addr);
		bool is_jit = range->flags & SJ_RANGE_JIT && !sj_range_port(range) &&
			      query.addr <= range->last;
		if (!is_user || !(is_jit || is_past_range(query.addr, range))) {
			look_up(resolution, row);
			continue;
		}

		if (query.pid != last.pid || query.time != last.time)
			version = sj_version_at(sj_lookup_process(&resolution->lookup, query.pid),
						query.time);
		last = query;
		const struct sj_range *next =
			is_jit || !version
				? NULL
				: resolution->search->floor(version->maps, query.addr).value;
		if (is_jit && version)
			answer(resolution, row,
			       (struct sj_answer){{query.addr, SYMJET_PENDING, version->jit->id},
						  {version->jit->id, range->id}});
		else if (!next || next->last < query.addr)
			finish(resolution, row,
			       (struct symjet_frame){SYMJET_NO_OFFSET, SYMJET_NO_MAP, 0});
		else
			look_up(resolution, row);
	}
}

static void search_slice(struct resolution *resolution, size_t first, size_t end)
{
	struct sj_chunk *chunk = &resolution->chunk;
	sj_lookup_begin(&resolution->lookup);
	for (; first < end; first += SJ_CHUNK) {
		chunk->count = SJ_MIN(end - first, SJ_CHUNK);
		chunk->addrs = resolution->batch.addrs + first;
		chunk->frames = resolution->frames + first;
		chunk->left_count = chunk->misses = 0;
		(resolution->batch.space == SYMJET_SPACE_RUNTIME ? search_runtime
								 : search_dsos)(resolution, first);
		resolution->counts[SYMJET_NO_SYMBOL] += chunk->misses;
		finish_left(resolution, first);
	}
	sj_lookup_end(&resolution->lookup);
}

static enum symjet_result finish_growing(struct resolution *resolution, struct sj_wait_group *group)
{
	struct sj_object *object = group->object;
	SJ_TRY(object->type->load_symbols(object));
	object->type->growing->enter(object);
	for (size_t row; sj_waiting_next(&resolution->waiting, group, &row);) {
		struct sj_query query = sj_batch_row(&resolution->batch, row);
		if (resolution->batch.options & SYMJET_LATEST_JIT)
			query.time = sj_query_time(0);
		struct sj_jit_target target = {group->dso,
					       sj_waiting_mapper(&resolution->waiting, row)};
		struct symjet_frame frame = sj_lookup_growing(object, target, &query),
				    of_file = resolution->frames[row];
		bool has_say =
			frame.symbol >= SYMJET_FIRST_SYMBOL || frame.symbol == SYMJET_AMBIGUOUS;
		if (resolution->spans)
			resolution->spans[row] = sj_lookup_lasts(object, target, &query)
							 ? SJ_WHILE_JIT_STANDS
							 : SJ_FOR_THE_MOMENT;
		finish(resolution, row,
		       has_say || of_file.symbol == SYMJET_PENDING ? frame : of_file);
	}
	object->type->growing->leave(object);
	return SYMJET_OK;
}

// The lookup starts again from the maps, since they may have changed meanwhile.
static void look_up_again(struct resolution *resolution, struct sj_wait_group *group)
{
	resolution->lookup.asker.loaded = group->object;
	sj_lookup_begin(&resolution->lookup);
	for (size_t row; sj_waiting_next(&resolution->waiting, group, &row);)
		look_up(resolution, row);
	sj_lookup_end(&resolution->lookup);
}

// A table that is due for renewal serves until its successor is there.
static enum symjet_result finish_without_waiting(struct resolution *resolution,
						 struct sj_wait_group *group)
{
	sj_rcu_read_lock();
	bool has_table = sj_object_has_table(group->object);
	sj_rcu_read_unlock();
	SJ_TRY(sj_object_request(group->object, true));
	if (has_table)
		look_up_again(resolution, group);
	for (size_t row; sj_waiting_next(&resolution->waiting, group, &row);) {
		struct symjet_frame frame = resolution->frames[row];
		if (frame.dso != group->dso)
			frame = (struct symjet_frame){resolution->batch.addrs[row], SYMJET_PENDING,
						      group->dso};
		finish(resolution, row, frame);
	}
	return SYMJET_OK;
}

// Tries the rows without answering them, and gives their number.
static size_t find_needs(struct resolution *resolution, struct sj_wait_group group)
{
	size_t count = resolution->lookup.asker.needs->count = 0;
	resolution->lookup.asker.loaded = group.object;
	sj_lookup_begin(&resolution->lookup);
	for (size_t row; sj_waiting_next(&resolution->waiting, &group, &row); count++) {
		struct sj_query query = sj_batch_row(&resolution->batch, row);
		sj_lookup_frame(&resolution->lookup, resolution->batch.space, &query);
	}
	sj_lookup_end(&resolution->lookup);
	return count;
}

// Of a stored index, only the groups of symbols that the rows need are read. The object is held.
static enum symjet_result read_needed_groups(struct resolution *resolution,
					     const struct sj_wait_group *group,
					     struct sj_needs *needs)
{
	struct sj_object *object = group->object;
	const struct sj_binding *binding = object->binding;
	if (!binding || sj_build_extent(binding->build) != SJ_SOME_GROUPS)
		return SYMJET_OK;
	needs->build = binding->build;
	resolution->lookup.asker.needs = needs;
	SJ_TRY(sj_object_note_demand(object, needs->build, find_needs(resolution, *group)));
	for (; needs->count && !sj_build_table(needs->build); find_needs(resolution, *group))
		SJ_TRY(sj_object_read_groups(object, needs->build, needs->groups, needs->count));
	// If the index turned out to be gone, another may have taken its place.
	return object->type->load_symbols(object);
}

static enum symjet_result finish_group(struct resolution *resolution, struct sj_wait_group *group)
{
	struct sj_object *object = group->object;
	if (!object) {
		look_up_again(resolution, group);
		return SYMJET_OK;
	}
	if (resolution->batch.space != SYMJET_SPACE_OBJDUMP)
		sj_object_need_offsets(object);
	const struct sj_growing_type *growing = object->type->growing;
	if (resolution->batch.options & SYMJET_NO_WAIT && !(growing && growing->is_warm(object)))
		return finish_without_waiting(resolution, group);
	if (growing)
		return finish_growing(resolution, group);
	SJ_TRY(sj_object_hold(object));
	struct sj_needs needs;
	enum symjet_result result = read_needed_groups(resolution, group, &needs);
	if (result == SYMJET_OK)
		look_up_again(resolution, group);
	resolution->lookup.asker.needs = NULL;
	sj_object_let_go(object);
	return result;
}

static enum symjet_result finish_waiting(struct resolution *resolution)
{
	struct symjet_engine *engine = resolution->lookup.engine;
	SJ_AUTO(sj_wait_groups_deinit) struct sj_wait_groups groups;
	sj_waiting_take(&resolution->waiting, &engine->registry, &groups);
	size_t ahead = sj_cache_lookahead(engine->cache), requested = 1;
	for (size_t i = 0; i < groups.count; i++) {
		for (; requested < groups.count && requested <= i + ahead; requested++) {
			struct sj_object *later = groups.at[requested].object;
			if (later && !later->type->growing)
				SJ_TRY(sj_object_request(later, false));
		}
		SJ_TRY(finish_group(resolution, &groups.at[i]));
	}
	return SYMJET_OK;
}

static void add_to_counters(struct resolution *resolution)
{
	struct sj_stripe *stripe =
		&resolution->lookup.engine
			 ->stripes[sj_hash_mix(0, (uint64_t)pthread_self()) % SJ_STRIPES];
	uint64_t *counts = resolution->counts;
	counts[SYMJET_RESOLVED] = resolution->batch.count;
	for (size_t status = SYMJET_STATUS_COUNT; status--;) {
		counts[SYMJET_RESOLVED] -= status ? counts[status] : 0;
		if (counts[status])
			atomic_fetch_add_explicit(&stripe->frames[status], counts[status],
						  memory_order_relaxed);
	}
}

enum symjet_result sj_resolve(struct symjet_engine *engine, const struct symjet_batch *batch,
			      struct symjet_frame *frames, uint8_t *spans)
{
	// Not zeroed as a whole: that would cost a small batch more than resolving it.
	struct resolution resolution;
	SJ_TRY(sj_batch_copy(&resolution.batch, batch));
	resolution.lookup = (struct sj_lookup){.engine = engine};
	resolution.search = engine->search;
	resolution.frames = frames;
	resolution.spans = spans;
	if (spans)
		memset(spans, SJ_WHILE_MAPS_STAND, resolution.batch.count);
	memset(resolution.counts, 0, sizeof resolution.counts);
	for (size_t i = 0; resolution.batch.flag & SYMJET_ADDR_RETURN && i < SJ_CHUNK; i++)
		resolution.returns[i] = SYMJET_ADDR_RETURN;
	for (size_t first = 0; first < resolution.batch.count; first += SJ_SLICE) {
		sj_waiting_init(&resolution.waiting, first);
		search_slice(&resolution, first,
			     first + SJ_MIN(resolution.batch.count - first, SJ_SLICE));
		while (sj_waiting_any(&resolution.waiting))
			SJ_TRY(finish_waiting(&resolution));
	}
	add_to_counters(&resolution);
	return SYMJET_OK;
}

enum symjet_result symjet_resolve(struct symjet_engine *engine, const struct symjet_batch *batch,
				  struct symjet_frame *frames)
{
	return sj_resolve(engine, batch, frames, NULL);
}
