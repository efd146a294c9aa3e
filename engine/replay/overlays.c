#include "engine/replay/overlays.h"

#include "base/result.h"

void sj_overlays_deinit(struct sj_overlays *overlays)
{
	SJ_EACH (process, &overlays->processes) {
		sj_tree_release(process->code, NULL);
		sj_tree_release(process->doubts, NULL);
	}
	free(overlays->processes.at);
	sj_map_deinit(&overlays->numbers);
}

static struct sj_overlaid *find(const struct sj_overlays *overlays, uint32_t pid)
{
	uint64_t number = sj_map_get(&overlays->numbers, pid);
	return number ? &overlays->processes.at[number - 1] : NULL;
}

// NULL when memory runs out.
static struct sj_overlaid *get(struct sj_overlays *overlays, uint32_t pid)
{
	struct sj_overlaid *process = find(overlays, pid);
	if (process || !sj_vec_reserve(&overlays->processes, 1) ||
	    !sj_map_set(&overlays->numbers, pid, overlays->processes.count + 1))
		return process;
	process = &overlays->processes.at[overlays->processes.count++];
	*process = (struct sj_overlaid){.program = ++overlays->programs};
	return process;
}

static bool doubt_other_code(struct sj_overlaid *process, uint64_t start,
			     const struct sj_range *range)
{
	for (struct sj_entry under = sj_tree_floor(process->code, range->last); under.value;
	     under = sj_tree_floor(process->code, under.key - 1)) {
		const struct sj_range *old = under.value;
		bool is_other = old->id != range->id || old->bias != range->bias;
		if (old->last >= start && is_other &&
		    !sj_ranges_assign(&process->doubts, NULL, SJ_MAX(under.key, start),
				      &(struct sj_range){.last = SJ_MIN(old->last, range->last)}))
			return false;
		if (under.key <= start)
			break;
	}
	return true;
}

static bool lay(struct sj_overlaid *process, uint64_t start, const struct sj_range *range)
{
	return doubt_other_code(process, start, range) &&
	       sj_ranges_assign(&process->code, NULL, start, range);
}

static bool inherit(struct sj_overlaid *child, const struct sj_overlaid *parent)
{
	child->program = parent->program;
	for (struct sj_entry at = sj_tree_ceiling(parent->code, 0); at.value;
	     at = sj_tree_after(parent->code, at.key)) {
		const struct sj_range *range = at.value;
		if (range->flags == parent->program && !lay(child, at.key, range))
			return false;
	}
	return true;
}

// All anonymous memory of one program counts as the same: its JIT files tell the rest.
static struct sj_range range_of(const struct symjet_event *map, uint32_t program)
{
	struct sj_range range = {
		.last = map->start + (map->length - 1), .id = program, .flags = program};
	if (!strcmp(map->path, "//anon"))
		return range;
	uint64_t hash =
		sj_hash_mix(sj_hash_mix(sj_hash_string(map->path), map->inode), map->generation);
	if (map->build_id)
		hash = sj_hash_bytes(hash, map->build_id->bytes, map->build_id->length);
	range.id = (uint32_t)hash;
	range.bias = map->start - map->pgoff;
	return range;
}

static bool add_map(struct sj_overlaid *process, const struct symjet_event *map)
{
	struct sj_range range = range_of(map, process->program);
	return map->flags & SYMJET_MAP_DATA ? doubt_other_code(process, map->start, &range)
					    : lay(process, map->start, &range);
}

enum symjet_result sj_overlays_note(struct sj_overlays *overlays, const struct symjet_event *event)
{
	struct sj_overlaid *process = get(overlays, event->pid);
	SJ_TRY_ALLOC(process);
	if (event->kind == SYMJET_EVENT_MAP)
		SJ_TRY_ALLOC(add_map(process, event));
	if (event->kind != SYMJET_EVENT_FORK && event->kind != SYMJET_EVENT_EXEC)
		return SYMJET_OK;
	process->program = ++overlays->programs;
	const struct sj_overlaid *parent =
		event->kind == SYMJET_EVENT_FORK ? find(overlays, event->parent) : NULL;
	SJ_TRY_ALLOC(!parent || inherit(process, parent));
	return SYMJET_OK;
}

struct sj_node *sj_overlays_take_doubts(struct sj_overlays *overlays, uint32_t pid)
{
	struct sj_overlaid *process = find(overlays, pid);
	return process ? SJ_TAKE(process->doubts) : NULL;
}
