#include "engine/resolve/samples.h"

#include "base/sort.h"
#include "engine/cache/objects.h"
#include "engine/resolve/lookup.h"

// A process's version, which holds for samples before `until`.
struct recent {
	uint32_t pid;
	uint64_t until;
	const struct sj_version *version; // NULL unless its JIT object wants samples
};

static void let_go(struct sj_jit_samples *found)
{
	SJ_EACH (group, &found->groups)
		sj_object_release(&group->object);
	found->unsorted.count = found->queries.count = found->groups.count = 0;
}

void sj_jit_samples_deinit(struct sj_jit_samples *found)
{
	let_go(found);
	free(found->unsorted.at);
	free(found->queries.at);
	free(found->groups.at);
}

static bool wants_samples(const struct sj_object *jit)
{
	return jit && jit->type->growing->wants_samples(jit);
}

static struct recent look_up(const struct sj_lookup *lookup, const struct sj_sampled *sample)
{
	const struct sj_process *process = sj_lookup_process(lookup, sample->pid);
	const struct sj_version *version = sj_version_at(process, sample->time);
	struct sj_entry next = sj_tree_after(process ? process->history : NULL, sample->time);
	return (struct recent){
		sample->pid, next.value ? next.key : UINT64_MAX,
		version && version->jit && wants_samples(version->jit->object) ? version : NULL};
}

static enum symjet_result find_in_jits(struct sj_jit_samples *found, struct symjet_engine *engine,
				       const struct sj_sampled *samples, size_t count)
{
	SJ_AUTO(sj_lookup_end) struct sj_lookup lookup = {.engine = engine};
	sj_lookup_begin(&lookup);
	struct recent by_pid[32] = {0};
	for (const struct sj_sampled *sample = samples; sample < samples + count; sample++) {
		struct recent *recent = &by_pid[sample->pid % SJ_COUNT(by_pid)];
		if (recent->pid != sample->pid || sample->time >= recent->until)
			*recent = look_up(&lookup, sample);
		const struct sj_version *version = recent->version;
		const struct sj_range *range =
			version ? engine->search->floor(version->maps, sample->addr).value : NULL;
		if (range && sample->addr <= range->last && !sj_range_port(range))
			SJ_TRY_ALLOC(sj_vec_push(
				&found->unsorted,
				((struct sj_in_jit){version->jit->id,
						    {sample->addr, sample->time, range->id}})));
	}
	return SYMJET_OK;
}

static enum symjet_result add_group(struct sj_jit_samples *found, struct symjet_engine *engine,
				    uint32_t dso)
{
	SJ_TRY_ALLOC(sj_vec_push(&found->groups, (struct sj_jit_group){0}));
	struct sj_object **object = &found->groups.at[found->groups.count - 1].object;
	if (sj_registry_acquire(&engine->registry, dso, object) != SYMJET_OK)
		return SYMJET_OK;
	return (*object)->type->load_symbols(*object);
}

enum symjet_result sj_jit_samples_find(struct sj_jit_samples *found, struct symjet_engine *engine,
				       const struct sj_sampled *samples, size_t count)
{
	let_go(found);
	SJ_TRY(find_in_jits(found, engine, samples, count));
	const struct sj_in_jit *unsorted = found->unsorted.at;
	if (!found->unsorted.count)
		return SYMJET_OK;
	SJ_AUTO_FREE uint32_t *order =
		sj_sorted_order(unsorted, found->unsorted.count, sizeof *unsorted);
	SJ_TRY_ALLOC(order && sj_vec_reserve(&found->queries, found->unsorted.count));
	for (size_t i = 0; i < found->unsorted.count; i++) {
		const struct sj_in_jit *next = &unsorted[order[i]];
		if (!i || next->dso != unsorted[order[i - 1]].dso)
			SJ_TRY(add_group(found, engine, (uint32_t)next->dso));
		found->groups.at[found->groups.count - 1].count++;
		found->queries.at[found->queries.count++] = next->query;
	}
	return SYMJET_OK;
}

enum symjet_result sj_jit_samples_note(struct sj_jit_samples *found)
{
	const struct sj_code_query *queries = found->queries.at;
	SJ_EACH (group, &found->groups) {
		if (wants_samples(group->object))
			SJ_TRY(group->object->type->growing->note_samples(group->object, queries,
									  group->count));
		queries += group->count;
	}
	let_go(found);
	return SYMJET_OK;
}
