#include "index/code_log.h"

#include <string.h>

// A range that code has left. It stays, so that whatever comes next is contested.
enum {
	VACANT = 1
};

static struct sj_node *root_of(const void *value)
{
	return *(struct sj_node *const *)value;
}

static void acquire_root(const void *value)
{
	sj_tree_acquire(root_of(value));
}

static void release_root(const void *value)
{
	sj_tree_release(root_of(value), NULL);
}

static const struct sj_value_type root_type = {acquire_root, release_root};

void sj_code_store_deinit(struct sj_code_store *store)
{
	free(store->codes.at);
	sj_arena_deinit(&store->names);
	sj_map_deinit(&store->known);
}

static uint64_t hash_of(const struct sj_code *code)
{
	return sj_hash_bytes(code->start, code->name, code->length);
}

bool sj_code_store_remember(struct sj_code_store *store)
{
	for (; store->known_count < store->codes.count; store->known_count++) {
		const struct sj_code *code = &store->codes.at[store->known_count];
		if (!code->time &&
		    !sj_map_set(&store->known, hash_of(code), store->known_count + 1))
			return false;
	}
	return true;
}

const struct sj_code *sj_code_store_recall(const struct sj_code_store *store, struct sj_code code)
{
	uint64_t number = store->known.count ? sj_map_get(&store->known, hash_of(&code)) : 0;
	const struct sj_code *known = number ? &store->codes.at[number - 1] : NULL;
	return known && known->start == code.start && known->length == code.length &&
			       !memcmp(known->name, code.name, code.length)
		       ? known
		       : NULL;
}

void sj_code_log_deinit(struct sj_code_log *log)
{
	sj_tree_release(log->ranges, NULL);
	sj_tree_release(log->replaced, &root_type);
	*log = (struct sj_code_log){0};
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

static bool assign_whole(struct sj_code_log *log, uint64_t start, const struct sj_range *range)
{
	struct sj_node *before = sj_tree_acquire(log->ranges);
	return keep_or_undo(log, before, sj_ranges_assign(&log->ranges, NULL, start, range));
}

bool sj_code_log_vacate(struct sj_code_log *log, uint64_t start, uint64_t size, uint64_t time)
{
	struct sj_range range = {.last = last_of(start, size), .flags = VACANT};
	return keep_version(log, time) && assign_whole(log, start, &range);
}

bool sj_code_log_add(struct sj_code_log *log, struct sj_code_store *store, struct sj_code code,
		     uint64_t size)
{
	struct sj_range range = {.last = last_of(code.start, size),
				 .id = (uint32_t)store->codes.count};
	const struct sj_range *old = sj_tree_floor(log->ranges, range.last).value;
	bool replaces = old && old->last >= code.start;
	if (replaces) {
		const struct sj_code *before =
			old->flags & VACANT ? NULL : &store->codes.at[old->id];
		code.contested = !before || before->contested || before->start != code.start ||
				 strcmp(before->name, code.name) != 0;
		if (!keep_version(log, code.time))
			return false;
	}
	if (!sj_vec_reserve(&store->codes, 1))
		return false;
	// Replacing takes several steps, and a retry must still find what it contests.
	bool added = replaces ? assign_whole(log, code.start, &range)
			      : sj_ranges_assign(&log->ranges, NULL, code.start, &range);
	if (added)
		store->codes.at[store->codes.count++] = code;
	return added;
}

bool sj_code_log_add_again(struct sj_code_log *log, const struct sj_code_store *store,
			   const struct sj_code *recalled, uint64_t size)
{
	struct sj_range range = {.last = last_of(recalled->start, size),
				 .id = (uint32_t)(recalled - store->codes.at)};
	return assign_whole(log, recalled->start, &range);
}

bool sj_code_log_move(struct sj_code_log *log, struct sj_code_store *store, struct sj_code code,
		      uint64_t size, uint64_t from)
{
	uint64_t to = code.start;
	struct sj_node *before = sj_tree_acquire(log->ranges);
	bool moved =
		sj_code_log_add(log, store, code, size) &&
		(from == to ||
		 sj_code_log_vacate(log, from < to || from - to >= size ? from : to + size,
				    SJ_MIN(size, from < to ? to - from : from - to), code.time));
	return keep_or_undo(log, before, moved);
}

const struct sj_code *sj_code_log_find(const struct sj_code_log *log,
				       const struct sj_code_store *store, uint64_t addr,
				       uint64_t time)
{
	const void *earlier =
		time < log->last_time ? sj_tree_after(log->replaced, time).value : NULL;
	const struct sj_range *range =
		store->search->floor(earlier ? root_of(earlier) : log->ranges, addr).value;
	return range && addr <= range->last && !(range->flags & VACANT) &&
			       store->codes.at[range->id].time <= time
		       ? &store->codes.at[range->id]
		       : NULL;
}

const struct sj_code *sj_code_log_sole(const struct sj_code_log *log,
				       const struct sj_code_store *store, uint64_t addr)
{
	const struct sj_code *code = sj_code_log_find(log, store, addr, UINT64_MAX);
	return code && !code->contested ? code : NULL;
}
