#include "engine/resolve/samples.h"

#include "base/sort.h"
#include "engine/cache/objects.h"
#include "engine/resolve/lookup.h"

struct in_jit {
	uint64_t dso; // first, as the key to sort by
	struct sj_code_query query;
};

typedef SJ_VEC(struct in_jit) in_jits;

static bool wants_samples(const struct sj_process *process)
{
	const struct sj_version *latest = sj_version_at(process, UINT64_MAX);
	const struct sj_object *jit = latest && latest->jit ? latest->jit->object : NULL;
	return jit && jit->type->growing->wants_samples(jit);
}

static enum symjet_result find_in_jits(struct symjet_engine *engine,
				       const struct sj_sampled *samples, size_t count,
				       in_jits *found)
{
	SJ_AUTO(sj_lookup_end) struct sj_lookup lookup = {.engine = engine};
	sj_lookup_begin(&lookup);
	const struct sj_process *process = NULL;
	for (const struct sj_sampled *sample = samples; sample < samples + count; sample++) {
		if (sample == samples || sample->pid != sample[-1].pid) {
			process = sj_lookup_process(&lookup, sample->pid);
			process = wants_samples(process) ? process : NULL;
		}
		const struct sj_version *version = sj_version_at(process, sample->time);
		const struct sj_range *range =
			version ? engine->search->floor(version->maps, sample->addr).value : NULL;
		if (range && sample->addr <= range->last && !sj_range_port(range))
			SJ_TRY_ALLOC(sj_vec_push(
				found, ((struct in_jit){version->jit->id,
							{sample->addr, sample->time, range->id}})));
	}
	return SYMJET_OK;
}

static enum symjet_result note(struct symjet_engine *engine, uint32_t dso,
			       const struct sj_code_query *queries, size_t count)
{
	SJ_AUTO(sj_object_release) struct sj_object *object = NULL;
	if (sj_registry_acquire(&engine->registry, dso, &object) != SYMJET_OK)
		return SYMJET_OK;
	const struct sj_growing_type *growing = object->type->growing;
	SJ_TRY(object->type->load_symbols(object));
	return growing->wants_samples(object) ? growing->note_samples(object, queries, count)
					      : SYMJET_OK;
}

enum symjet_result sj_note_samples(struct symjet_engine *engine, const struct sj_sampled *samples,
				   size_t count)
{
	SJ_AUTO_FREE in_jits found = {0};
	SJ_TRY(find_in_jits(engine, samples, count, &found));
	if (!found.count)
		return SYMJET_OK;
	SJ_AUTO_FREE uint32_t *order = sj_sorted_order(found.at, found.count, sizeof *found.at);
	SJ_AUTO_FREE struct sj_code_query *queries = calloc(found.count, sizeof *queries);
	SJ_TRY_ALLOC(order && queries);
	for (size_t i = 0, first = 0; i < found.count; i++) {
		uint64_t dso = found.at[order[i]].dso;
		queries[i] = found.at[order[i]].query;
		if (i + 1 < found.count && found.at[order[i + 1]].dso == dso)
			continue;
		SJ_TRY(note(engine, (uint32_t)dso, queries + first, i + 1 - first));
		first = i + 1;
	}
	return SYMJET_OK;
}
