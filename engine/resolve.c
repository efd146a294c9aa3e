// Resolving a batch. A slice of it goes through the search kernels in one read-side
// section, and what they leave through the plain lookup. Rows that need a table
// loaded, or JIT code, wait until the section is over.
#include <string.h>

#include "engine/jit.h"
#include "engine/lookup.h"
#include "engine/registry.h"
#include "engine/waiting.h"

struct resolution {
	struct sj_lookup lookup;
	const struct sj_search *search;
	struct symjet_batch batch;
	struct symjet_frame *frames;
	struct sj_chunk chunk;
	struct sj_waiting waiting;
	uint64_t counts[SYMJET_STATUS_COUNT]; // of misses
};

static const struct sj_node *or_empty(const struct sj_node *node)
{
	return node ? node : &sj_empty_node;
}

static enum sj_retry retry_of(uint32_t flags, bool in_kernel)
{
	return flags & SYMJET_ADDR_RETURN ? SJ_RETRY_AFTER + in_kernel : SJ_RETRY_NONE;
}

// Whether the chunk's rows differ only in their addresses.
static bool is_uniform(const struct symjet_batch *batch, size_t first, size_t count)
{
	const uint32_t *columns[] = {
		batch->space == SYMJET_SPACE_RUNTIME ? batch->pids : batch->dsos, batch->flags};
	for (size_t i = 0; i < SJ_COUNT(columns); i++)
		if (columns[i] && memcmp(columns[i] + first, columns[i] + first + 1,
					 (count - 1) * sizeof(uint32_t)) != 0)
			return false;
	return !batch->times || !memcmp(batch->times + first, batch->times + first + 1,
					(count - 1) * sizeof(uint64_t));
}

// Picks each row's maps. Rows of one stack share their process and time, so those
// are looked up only when they change.
static void pick_maps(struct resolution *resolution, size_t first)
{
	const struct symjet_batch *batch = &resolution->batch;
	const struct sj_lookup *lookup = &resolution->lookup;
	struct sj_chunk *chunk = &resolution->chunk;
	// A column that is absent is read in place, with a stride of zero.
	const uint32_t *pids = batch->pids ? batch->pids + first : &batch->pid,
		       *flags = batch->flags ? batch->flags + first : &batch->flag;
	const uint64_t *times = batch->times ? batch->times + first : &batch->time,
		       *addrs = chunk->addrs;
	const size_t pid_step = !!batch->pids, flag_step = !!batch->flags,
		     time_step = !!batch->times, count = chunk->count;
	for (size_t i = 0; i < count;) {
		const uint32_t pid = *pids,
			       forced = pid == SYMJET_KERNEL_PID ? SYMJET_ADDR_KERNEL : 0;
		const uint64_t time = *times;
		const struct sj_node *kernel =
			or_empty(sj_maps_at(lookup->kernel, sj_query_time(time)));
		const struct sj_node *maps[] = {
			or_empty(sj_maps_at(sj_lookup_process(lookup, pid), sj_query_time(time))),
			kernel, &sj_empty_node, &sj_empty_node};
		const uint64_t kernel_start = kernel->keys[0];
		__builtin_prefetch(maps[0]->keys);
		__builtin_prefetch(maps[0]->keys + 8);
		__builtin_prefetch(&maps[0]->height);
		do {
			uint32_t flag = *flags | forced;
			bool in_kernel = (flag & SYMJET_ADDR_KERNEL) |
					 (!(flag & SYMJET_ADDR_USER) & (addrs[i] >= kernel_start));
			chunk->nodes[i] = maps[in_kernel + 2 * !!(flag & SYMJET_ADDR_GUEST)];
			chunk->retries[i] = (uint8_t)retry_of(flag, in_kernel);
			pids += pid_step;
			flags += flag_step;
			times += time_step;
		} while (++i < count && *pids == pid && *times == time);
	}
}

static void search_runtime(struct resolution *resolution, size_t first)
{
	struct sj_query query = sj_batch_row(&resolution->batch, first);
	if (!(query.flags & (SYMJET_ADDR_RETURN | SYMJET_ADDR_GUEST)) &&
	    is_uniform(&resolution->batch, first, resolution->chunk.count)) {
		bool only_kernel =
			query.flags & SYMJET_ADDR_KERNEL || query.pid == SYMJET_KERNEL_PID;
		const struct sj_node *kernel =
			only_kernel || !(query.flags & SYMJET_ADDR_USER)
				? sj_maps_at(resolution->lookup.kernel, query.time)
				: NULL;
		const struct sj_node *user =
			only_kernel ? NULL
				    : sj_maps_at(sj_lookup_process(&resolution->lookup, query.pid),
						 query.time);
		if (!kernel || !user) {
			resolution->search->in_maps(&resolution->chunk, kernel ? kernel : user);
			return;
		}
	}
	pick_maps(resolution, first);
	resolution->search->in_nodes(&resolution->chunk);
}

static const struct sj_range *whole_of(const struct resolution *resolution, uint32_t id)
{
	const struct sj_dso *dso = sj_registry_peek(resolution->lookup.engine, id);
	return dso ? &dso->whole[resolution->batch.space == SYMJET_SPACE_OBJDUMP] : &sj_empty_range;
}

static void search_dsos(struct resolution *resolution, size_t first)
{
	struct sj_chunk *chunk = &resolution->chunk;
	struct sj_query last = sj_batch_row(&resolution->batch, first);
	const struct sj_range *range = whole_of(resolution, last.dso);
	if (!(last.flags & (SYMJET_ADDR_RETURN | SYMJET_ADDR_GUEST)) &&
	    is_uniform(&resolution->batch, first, chunk->count)) {
		resolution->search->in_range(chunk, range);
		return;
	}
	for (size_t i = 0; i < chunk->count; i++) {
		struct sj_query query = sj_batch_row(&resolution->batch, first + i);
		if (query.dso != last.dso)
			range = whole_of(resolution, query.dso);
		last = query;
		chunk->ranges[i] = query.flags & SYMJET_ADDR_GUEST ? &sj_empty_range : range;
		chunk->retries[i] =
			(uint8_t)retry_of(query.flags, query.flags & SYMJET_ADDR_KERNEL);
	}
	resolution->search->in_ranges(chunk);
}

// Files a frame from the plain lookup.
static void answer(struct resolution *resolution, size_t row, struct symjet_frame frame)
{
	resolution->frames[row] = frame;
	if (frame.symbol == SYMJET_PENDING)
		sj_waiting_add(&resolution->waiting, row);
	else
		resolution->counts[symjet_frame_status(&frame)]++;
}

static void look_up(struct resolution *resolution, size_t row)
{
	struct sj_query query = sj_batch_row(&resolution->batch, row);
	answer(resolution, row,
	       sj_lookup_frame(&resolution->lookup, resolution->batch.space, &query));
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
		for (size_t i = 0; i < chunk->left_count; i++)
			look_up(resolution, first + chunk->left[i]);
	}
	sj_lookup_end(&resolution->lookup);
}

static enum symjet_result finish_jit(struct resolution *resolution, struct sj_wait_group *group)
{
	struct sj_jit *jit = group->dso->jit;
	SJ_TRY(sj_jit_refresh(jit));
	sj_jit_lock(jit);
	for (size_t row; sj_waiting_next(&resolution->waiting, group, &row);) {
		struct sj_query query = sj_batch_row(&resolution->batch, row);
		answer(resolution, row, sj_lookup_jit_frame(jit, &query));
	}
	sj_jit_unlock(jit);
	return SYMJET_OK;
}

static enum symjet_result finish_group(struct resolution *resolution, struct sj_wait_group *group)
{
	struct symjet_engine *engine = resolution->lookup.engine;
	struct sj_dso *dso = group->dso;
	size_t row;
	if (dso && resolution->batch.options & SYMJET_NO_WAIT &&
	    !(dso->jit && sj_jit_is_warm(dso->jit))) {
		while (sj_waiting_next(&resolution->waiting, group, &row))
			resolution->counts[SYMJET_PENDING]++;
		return sj_loader_request(engine, dso, true);
	}
	if (dso && dso->jit)
		return finish_jit(resolution, group);
	// From the start, since the maps may have changed meanwhile.
	if (dso)
		SJ_TRY(sj_loader_pin(engine, dso));
	sj_lookup_begin(&resolution->lookup);
	while (sj_waiting_next(&resolution->waiting, group, &row))
		look_up(resolution, row);
	sj_lookup_end(&resolution->lookup);
	if (dso)
		sj_loader_unpin(engine, dso);
	return SYMJET_OK;
}

static enum symjet_result finish_waiting(struct resolution *resolution)
{
	struct symjet_engine *engine = resolution->lookup.engine;
	SJ_AUTO(sj_wait_groups_deinit) struct sj_wait_groups groups;
	sj_waiting_take(&resolution->waiting, engine, resolution->frames, &groups);
	// Only a little ahead: under a budget, tables loaded too early would be evicted unused.
	size_t ahead = 2 * ((size_t)engine->loader.parallelism - 1), requested = 1;
	for (size_t i = 0; i < groups.count; i++) {
		for (; requested < groups.count && requested <= i + ahead; requested++)
			if (groups.at[requested].dso && !groups.at[requested].dso->jit)
				SJ_TRY(sj_loader_request(engine, groups.at[requested].dso, false));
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

enum symjet_result symjet_resolve(struct symjet_engine *engine, const struct symjet_batch *batch,
				  struct symjet_frame *frames)
{
	// Not zeroed as a whole: that would cost a small batch more than resolving it.
	struct resolution resolution;
	SJ_TRY(sj_batch_copy(&resolution.batch, batch));
	resolution.lookup = (struct sj_lookup){.engine = engine};
	resolution.search = engine->search;
	resolution.frames = frames;
	memset(resolution.counts, 0, sizeof resolution.counts);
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
