#include "engine/replay/recorded_kernel.h"

#include <stdio.h>

#include "engine/locate/kernel_search.h"

void sj_recorded_kernel_deinit(struct sj_recorded_kernel *kernel)
{
	sj_kernel_files_deinit(&kernel->files);
	sj_modules_deinit(&kernel->evidence.modules);
}

bool sj_is_recorded_here(const struct sj_perf_meta *meta)
{
	return sj_is_this_host(meta->host_name, meta->release);
}

static void note_own_map(struct sj_kernel_evidence *evidence, const struct sj_perf_change *map,
			 const char *reference)
{
	// perf inject -B writes a map without a reference symbol for each piece of the kernel
	// that a sample hits. It is no better than one that came before it.
	if (!*reference && (*evidence->reference || evidence->reference_addr))
		return;
	snprintf(evidence->reference, sizeof evidence->reference, "%s", reference);
	evidence->reference_addr = *reference ? map->pgoff : map->start;
	evidence->start = map->start ? map->start : map->pgoff;
	evidence->length = map->start ? map->length : 0;
	evidence->build_id = map->build_id;
}

enum symjet_result sj_recorded_kernel_add(struct sj_recorded_kernel *kernel,
					  const struct sj_perf_meta *meta,
					  const struct sj_perf_change *map)
{
	struct sj_text name = sj_text_of(map->name);
	if (sj_text_take(&name, SJ_KERNEL_NAME)) {
		note_own_map(&kernel->evidence, map, name.at);
		return SYMJET_OK;
	}
	if (!map->start || !map->length || (*map->name != '[' && !sj_is_module_file(map->name)))
		return SYMJET_OK;
	const struct sj_perf_build_id *listed = sj_perf_build_id_of(meta, map->name);
	return sj_modules_add(&kernel->evidence.modules, map->name, map->start, map->length,
			      listed && !map->build_id.length ? &listed->id : &map->build_id);
}

static bool is_sampled(const struct sj_perf_meta *meta)
{
	SJ_EACH (type, &meta->event_types)
		if ((*type)->sees_kernel)
			return true;
	return false;
}

enum symjet_result sj_recorded_kernel_plan(struct sj_recorded_kernel *kernel,
					   const struct sj_search_paths *paths,
					   const struct sj_perf_meta *meta,
					   struct sj_kernel_plan *plan)
{
	struct sj_kernel_evidence *evidence = &kernel->evidence;
	if (!evidence->build_id.length)
		evidence->build_id = meta->kernel_id;
	evidence->host_name = meta->host_name;
	evidence->release = meta->release;
	evidence->perf_version = meta->major_version;
	evidence->is_sampled = is_sampled(meta);
	SJ_TRY(sj_kernel_plan_init(plan, paths, evidence, &kernel->files));
	kernel->is_host = plan->is_host;
	return SYMJET_OK;
}
