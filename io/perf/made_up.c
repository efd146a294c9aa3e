#include "io/perf/made_up.h"

static bool changes_have_times(const struct sj_perf_meta *meta)
{
	SJ_EACH (type, &meta->event_types)
		if (!(*type)->trailer_time)
			return false;
	return meta->event_types.count;
}

// A made-up COMM decides nothing: in either layout, perf first writes one for the command that it
// starts. A THREAD_MAP does show that the made-up records came first, which matters when there is
// no kernel or process for an MMAP to describe.
void sj_perf_layout_decide(enum sj_perf_layout *layout, const struct sj_perf_meta *meta,
			   uint32_t type, uint64_t time)
{
	if (*layout != SJ_PERF_UNDECIDED)
		return;
	if (type == SJ_PERF_SAMPLE || time)
		*layout = changes_have_times(meta) ? SJ_PERF_EPILOGUE : SJ_PERF_NO_EPILOGUE;
	else if (type == SJ_PERF_MMAP || type == SJ_PERF_MMAP2 || type == SJ_PERF_THREAD_MAP)
		*layout = SJ_PERF_NO_EPILOGUE;
}
