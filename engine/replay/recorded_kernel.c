#include "engine/replay/recorded_kernel.h"

#include <stdio.h>

#include "base/build_id.h"
#include "base/text.h"
#include "io/linux/host.h"

void sj_recorded_kernel_deinit(struct sj_recorded_kernel *kernel)
{
	sj_kernel_files_deinit(&kernel->files);
	sj_modules_deinit(&kernel->evidence.modules);
	sj_programs_deinit(&kernel->programs);
}

static void outdate(struct sj_recorded_kernel *kernel)
{
	if (kernel->state == SJ_KERNEL_PROVISIONAL)
		kernel->state = SJ_KERNEL_OUTDATED;
}

static enum symjet_result note_map(struct sj_recorded_kernel *kernel,
				   const struct sj_perf_meta *meta,
				   const struct sj_perf_change *map)
{
	struct sj_text name = sj_text_of(map->name);
	if (sj_text_take(&name, SJ_KERNEL_NAME)) {
		if (sj_kernel_evidence_note(&kernel->evidence, name.at, map->start, map->length,
					    map->pgoff, &map->build_id))
			outdate(kernel);
		return SYMJET_OK;
	}
	if (!map->start || !map->length || (*map->name != '[' && !sj_is_module_file(map->name)))
		return SYMJET_OK;
	outdate(kernel);
	const struct sj_perf_build_id *listed = sj_perf_build_id_of(meta, map->name);
	return sj_modules_add(&kernel->evidence.modules, map->name, map->start, map->length,
			      listed && !map->build_id.length ? &listed->id : &map->build_id);
}

enum symjet_result sj_recorded_kernel_note(struct sj_recorded_kernel *kernel,
					   const struct sj_perf_meta *meta,
					   const struct sj_perf_change *change)
{
	if (kernel->state == SJ_KERNEL_POSTPONED || kernel->state == SJ_KERNEL_FINAL)
		return SYMJET_OK;
	return change->type == SJ_PERF_KSYMBOL ? sj_programs_note(&kernel->programs, change)
					       : note_map(kernel, meta, change);
}

static bool is_sampled(const struct sj_perf_meta *meta)
{
	SJ_EACH (type, &meta->event_types)
		if ((*type)->sees_kernel)
			return true;
	return false;
}

enum symjet_result sj_recorded_kernel_gather(struct sj_recorded_kernel *kernel,
					     struct sj_survey *survey)
{
	const struct sj_perf_meta *meta = &survey->reader->meta;
	struct sj_kernel_evidence *evidence = &kernel->evidence;
	evidence->is_sampled = is_sampled(meta);
	// perf writes no map of a kernel that it does not sample, so that is not worth a pass.
	if (!*evidence->reference && (evidence->is_sampled || survey->is_done)) {
		const sj_kernel_maps *maps;
		SJ_TRY(sj_survey_kernel_maps(survey, &maps));
		SJ_EACH (map, maps)
			SJ_TRY(note_map(kernel, meta, map));
	}
	if (!evidence->build_id.length)
		evidence->build_id = meta->kernel_id;
	snprintf(kernel->host_name, sizeof kernel->host_name, "%s", meta->host_name);
	snprintf(kernel->release, sizeof kernel->release, "%s", meta->release);
	evidence->host_name = kernel->host_name;
	evidence->release = kernel->release;
	evidence->perf_version = meta->major_version;
	return SYMJET_OK;
}

enum symjet_result sj_recorded_kernel_postpone(struct sj_recorded_kernel *kernel)
{
	struct symjet_build_id host;
	SJ_TRY(sj_host_kernel_id(&host));
	if (kernel->evidence.is_sampled && kernel->evidence.build_id.length && host.length) {
		kernel->is_host = sj_build_id_matches(&kernel->evidence.build_id, &host);
		kernel->state = SJ_KERNEL_POSTPONED;
	}
	return SYMJET_OK;
}

void sj_recorded_kernel_settle(struct sj_recorded_kernel *kernel, const struct sj_survey *survey,
			       const struct sj_kernel_plan *plan)
{
	kernel->is_host = plan->is_host;
	bool is_final = *kernel->evidence.reference || survey->reader->file.is_seekable;
	kernel->state = is_final ? SJ_KERNEL_FINAL : SJ_KERNEL_PROVISIONAL;
	if (is_final)
		sj_recorded_kernel_deinit(kernel);
}
