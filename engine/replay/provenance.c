#include "engine/replay/provenance.h"

#include "engine/locate/kernel_search.h"

enum symjet_machine sj_recording_machine(const struct sj_site *site,
					 const struct sj_perf_meta *meta)
{
	if (site->machine != SYMJET_UNKNOWN_MACHINE || !*meta->host_name)
		return site->machine;
	return sj_is_this_host(meta->host_name, meta->release) ? SYMJET_THIS_MACHINE
							       : SYMJET_OTHER_MACHINE;
}

static const struct sj_perf_event_type *first_event_type(const struct sj_perf_meta *meta)
{
	static const struct sj_perf_event_type none;
	return meta->event_types.count ? meta->event_types.at[0] : &none;
}

static enum symjet_result find_successor(void *survey, const struct sj_sighting *seen,
					 struct sj_successor *successor)
{
	return sj_survey_successor(survey, seen, successor);
}

struct sj_source sj_recording_source(const struct sj_site *site, struct sj_survey *survey,
				     uint64_t time)
{
	const struct sj_perf_meta *meta = &survey->reader->meta;
	const struct sj_perf_event_type *type = first_event_type(meta);
	struct sj_source source = {
		.machine = sj_recording_machine(site, meta),
		.calendar = {.is_recorded = meta->clock.is_known, .end = meta->written},
		.find_successor = find_successor,
		.context = survey};
	if (meta->clock.is_known)
		sj_calendar_set_clock(&source.calendar, meta->clock.wall_ns, meta->clock.clock_ns);
	else if (source.machine == SYMJET_THIS_MACHINE &&
		 (type->is_monotonic || !type->uses_clock_id))
		sj_calendar_set_this_boot(&source.calendar, time, !type->uses_clock_id);
	return source;
}

uint32_t sj_recording_map_flags(const struct sj_site *site, const struct sj_perf_meta *meta)
{
	bool may_be_live =
		!site->paths.symfs && sj_recording_machine(site, meta) == SYMJET_THIS_MACHINE;
	return (may_be_live ? SYMJET_MAP_LIVE : 0) |
	       (first_event_type(meta)->is_monotonic ? 0 : SYMJET_MAP_OTHER_CLOCK);
}

const struct symjet_build_id *sj_listed_id(const struct sj_perf_meta *meta,
					   const struct symjet_event *map)
{
	const struct sj_perf_build_id *listed = NULL;
	if (!strcmp(map->path, "[vdso]") && map->start <= UINT32_MAX)
		listed = sj_perf_build_id_of(meta, "[vdso32]");
	if (!listed)
		listed = sj_perf_build_id_of(meta, map->path);
	return listed ? &listed->id : NULL;
}
