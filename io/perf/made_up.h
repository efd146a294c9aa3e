// perf makes up records for what was there before it began: the kernel's map, the modules,
// and the maps and names of running processes. Their time is 0. They usually come first.
// Under --tail-synthesize and --overwrite they come last, as an epilogue, and describe the
// end of the recording.
#pragma once

#include "io/perf/meta.h"

enum sj_perf_layout {
	SJ_PERF_UNDECIDED,
	SJ_PERF_NO_EPILOGUE, // made-up records came first, or no change has a time
	SJ_PERF_EPILOGUE,    // a record with a time came first
};

// A directory has its made-up records in a file of their own, whenever they were written.
static inline enum sj_perf_layout sj_perf_first_layout(const struct sj_perf_meta *meta)
{
	return !meta->has_parts          ? SJ_PERF_UNDECIDED
	       : meta->asks_for_epilogue ? SJ_PERF_EPILOGUE
					 : SJ_PERF_NO_EPILOGUE;
}

// Decides an undecided layout if this record can. Records must come in the order stored.
// `time` is a change's.
void sj_perf_layout_decide(enum sj_perf_layout *layout, const struct sj_perf_meta *meta,
			   uint32_t type, uint64_t time);

static inline bool sj_perf_is_in_epilogue(enum sj_perf_layout layout, uint64_t change_time)
{
	return layout == SJ_PERF_EPILOGUE && !change_time;
}
