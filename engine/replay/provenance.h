// Where and when a recording was made, as evidence about its files.
#pragma once

#include "engine/locate/evidence.h"
#include "engine/replay/survey.h"

enum symjet_machine sj_recording_machine(const struct sj_site *site,
					 const struct sj_perf_meta *meta);

// `time` is one that the recording holds, or 0. The source borrows the survey.
struct sj_source sj_recording_source(const struct sj_site *site, struct sj_survey *survey,
				     uint64_t time);

// What holds for all of its maps, of enum symjet_map_flag.
uint32_t sj_recording_map_flags(const struct sj_site *site, const struct sj_perf_meta *meta);

// What perf's table lists for a map's path; else NULL.
const struct symjet_build_id *sj_listed_id(const struct sj_perf_meta *meta,
					   const struct symjet_event *map);
