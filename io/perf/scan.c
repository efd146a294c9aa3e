#include "io/perf/scan.h"

void sj_perf_scan_init(struct sj_perf_scan *scan, const struct sj_perf_file *file, bool swap)
{
	scan->file = (struct sj_perf_file){.name = file->name,
					   .fd = file->fd,
					   .spool = -1,
					   .offset = file->start,
					   .end = file->end,
					   .stamp = file->stamp};
	scan->stream = (struct sj_perf_stream){.file = &scan->file, .swap = swap};
}

void sj_perf_scan_deinit(struct sj_perf_scan *scan)
{
	sj_perf_stream_deinit(&scan->stream);
}

enum symjet_result sj_perf_scan_next(struct sj_perf_scan *scan, const char **record)
{
	enum sj_perf_outcome outcome;
	enum symjet_result result = sj_perf_stream_next(&scan->stream, true, record, &outcome);
	if (result != SYMJET_OK)
		*record = NULL;
	return sj_is_passing(result) ? result : SYMJET_OK;
}
