#include "index/code_log.h"

#include <string.h>

// A range's flags. Its `bias` is the `since` of struct sj_code_hit.
enum {
	VACANT = 1 << 0, // code has left it; kept so that the next code there is contested
	CONTESTED = 1 << 1,
};

// New code is compared with at most this many older ranges under it. The rest of it counts as
// contested. Otherwise a file could make each line cost as much as all lines before it.
enum {
	MOST_COVERED = 16
};

struct known_code {
	struct sj_code code;
	uint32_t number;
};

static struct sj_node *root_of(const void *value)
{
	return *(struct sj_node *const *)value;
}

static void count_root(void *context, const void *value, int change)
{
	(void)context;
	if (change > 0)
		sj_tree_acquire(root_of(value));
	else
		sj_tree_release(root_of(value), NULL);
}

static const struct sj_value_type root_type = {count_root, NULL};

void sj_code_store_deinit(struct sj_code_store *store)
{
	free(store->codes.at);
	sj_arena_deinit(&store->names);
	sj_set_deinit(&store->known);
}

void sj_code_log_deinit(struct sj_code_log *log)
{
	sj_tree_release(log->ranges, NULL);
	sj_tree_release(log->replaced, &root_type);
	*log = (struct sj_code_log){0};
}

static uint64_t hash_of(const struct sj_code *code)
{
	return sj_hash_bytes(sj_hash_mix(code->start, code->time), code->name, code->length);
}

static bool is_code(const void *item, const void *key)
{
	const struct sj_code *a = &((const struct known_code *)item)->code, *b = key;
	return a->start == b->start && a->time == b->time && sj_code_same_name(a, b);
}

static const struct known_code *recall(const struct sj_code_store *store,
				       const struct sj_code *code)
{
	return store->known_count ? sj_set_find(&store->known, hash_of(code), is_code, code) : NULL;
}

bool sj_code_store_remember(struct sj_code_store *store)
{
	for (; store->known_count < store->codes.count; store->known_count++) {
		const struct sj_code *code = &store->codes.at[store->known_count];
		if (recall(store, code))
			continue;
		struct known_code *known = sj_arena_alloc_aligned(&store->names, sizeof *known);
		if (!known || !sj_set_add(&store->known, hash_of(code), known))
			return false;
		*known = (struct known_code){*code, (uint32_t)store->known_count};
	}
	return true;
}

// Finds or stores the code. Its name is copied unless the store has it already.
static bool number_code(struct sj_code_store *store, struct sj_code code, bool has_name,
			uint32_t *number)
{
	const struct known_code *known = recall(store, &code);
	*number = known ? known->number : (uint32_t)store->codes.count;
	return known ||
	       ((has_name || (code.name = sj_arena_copy(&store->names, code.name, code.length))) &&
		sj_vec_push(&store->codes, code));
}

static uint64_t last_of(uint64_t start, uint64_t size)
{
	return start + SJ_MIN(size - 1, UINT64_MAX - start);
}

// Keeps the present ranges for queries before `time`. Threads of a JIT may log
// slightly out of order; the file's order counts.
static bool keep_version(struct sj_code_log *log, uint64_t time)
{
	if (time <= log->last_time)
		return true;
	if (!sj_tree_put(&log->replaced, &root_type, time, &log->ranges, sizeof(struct sj_node *)))
		return false;
	log->last_time = time;
	log->replaced_count++;
	return true;
}

// Takes over `before`, a reference to the ranges as they were.
static bool keep_or_undo(struct sj_code_log *log, struct sj_node *before, bool done)
{
	sj_tree_release(done ? before : log->ranges, NULL);
	if (!done)
		log->ranges = before;
	return done;
}

// Lays `range` over the ranges of `before`, and marks each part of it by what lay there.
static bool cover(struct sj_code_log *log, const struct sj_code_store *store,
		  const struct sj_node *before, uint64_t start, struct sj_range range)
{
	if (!sj_ranges_assign(&log->ranges, NULL, start, &range))
		return false;
	struct sj_entry under = sj_tree_floor(before, range.last);
	for (size_t count = 0; under.value; count++) {
		const struct sj_range *old = under.value;
		if (old->last < start)
			break;
		bool is_rest = count == MOST_COVERED;
		bool is_renamed =
			is_rest || old->flags & VACANT ||
			!sj_code_same_name(&store->codes.at[old->id], &store->codes.at[range.id]);
		uint64_t first = is_rest ? start : SJ_MAX(under.key, start);
		struct sj_range part = range;
		part.last = SJ_MIN(old->last, range.last);
		part.flags = is_renamed ? CONTESTED : old->flags;
		part.bias = is_renamed ? range.bias : old->bias;
		log->has_contests |= is_renamed;
		if (!sj_ranges_assign(&log->ranges, NULL, first, &part))
			return false;
		under = first > start ? sj_tree_floor(before, first - 1) : (struct sj_entry){0};
	}
	return true;
}

static bool place(struct sj_code_log *log, const struct sj_code_store *store, uint32_t number,
		  uint64_t size)
{
	const struct sj_code *code = &store->codes.at[number];
	struct sj_range range = {
		.last = last_of(code->start, size), .bias = log->record_count, .id = number};
	const struct sj_range *old = sj_tree_floor(log->ranges, range.last).value;
	if (!old || old->last < code->start)
		return sj_tree_put(&log->ranges, NULL, code->start, &range, sizeof range);
	if (!keep_version(log, code->time))
		return false;
	struct sj_node *before = sj_tree_acquire(log->ranges);
	return keep_or_undo(log, before, cover(log, store, before, code->start, range));
}

bool sj_code_log_add(struct sj_code_log *log, struct sj_code_store *store, struct sj_code code,
		     uint64_t size)
{
	uint32_t number;
	code.origin = (uint32_t)store->codes.count;
	bool added = number_code(store, code, false, &number) && place(log, store, number, size);
	log->record_count += added;
	return added;
}

static bool vacate(struct sj_code_log *log, uint64_t start, uint64_t size, uint64_t time)
{
	struct sj_range range = {.last = last_of(start, size), .flags = VACANT};
	return keep_version(log, time) && sj_ranges_assign(&log->ranges, NULL, start, &range);
}

static bool move(struct sj_code_log *log, struct sj_code_store *store, struct sj_code code,
		 uint64_t size, uint64_t from)
{
	const struct sj_code *old = sj_code_log_find(log, store, from, UINT64_MAX).code;
	uint64_t to = code.start;
	if (!old || old->start != from)
		return vacate(log, to, size, code.time);
	code.name = old->name;
	code.length = old->length;
	code.origin = old->origin;
	uint32_t number;
	if (!number_code(store, code, true, &number) || !place(log, store, number, size))
		return false;
	uint64_t distance = from < to ? to - from : from - to;
	bool keeps_its_start = from > to && distance < size;
	return !distance ||
	       vacate(log, keeps_its_start ? to + size : from, SJ_MIN(size, distance), code.time);
}

bool sj_code_log_move(struct sj_code_log *log, struct sj_code_store *store, struct sj_code code,
		      uint64_t size, uint64_t from)
{
	struct sj_node *before = sj_tree_acquire(log->ranges);
	bool moved = keep_or_undo(log, before, move(log, store, code, size, from));
	log->record_count += moved;
	return moved;
}

struct sj_code_hit sj_code_log_find(const struct sj_code_log *log,
				    const struct sj_code_store *store, uint64_t addr, uint64_t time)
{
	const void *earlier =
		time < log->last_time ? sj_tree_after(log->replaced, time).value : NULL;
	const struct sj_range *range =
		store->search->floor(earlier ? root_of(earlier) : log->ranges, addr).value;
	if (!range || addr > range->last || range->flags & VACANT ||
	    store->codes.at[range->id].time > time)
		return (struct sj_code_hit){0};
	return (struct sj_code_hit){&store->codes.at[range->id], range->flags & CONTESTED,
				    range->bias};
}
