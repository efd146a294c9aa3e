// What a replay does not deliver: what was lost while recording, and what it leaves out.
#pragma once

#include "io/perf/meta.h"

// A zeroed struct has seen nothing.
struct sj_perf_omissions {
	uint64_t kinds; // of enum symjet_omission
	uint64_t lost_records, lost_samples, filtered_samples;
	uint64_t lost_in_all; // perf's closing totals, which count `lost_records` again
};

// For a record that is no sample and no change.
void sj_perf_omit_record(struct sj_perf_omissions *omissions, const struct sj_perf_meta *meta,
			 struct sj_perf_record record);

// For a sample that is not plain.
void sj_perf_omit_fields(struct sj_perf_omissions *omissions, const struct sj_perf_meta *meta,
			 const struct sj_perf_event_type *type, struct sj_cursor body);

// Fills in the fields of `info` that count losses and omissions.
void sj_perf_omissions_tell(const struct sj_perf_omissions *omissions,
			    struct symjet_recording_info *info);
