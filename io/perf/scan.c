#include "io/perf/scan.h"

static void start(struct sj_perf_scan *scan, const struct sj_perf_file *file,
		  const struct sj_perf_meta *meta)
{
	scan->file = (struct sj_perf_file){.name = file->name,
					   .fd = file->fd,
					   .own_fd = -1,
					   .is_seekable = true,
					   .offset = file->start,
					   .end = file->end,
					   .stamp = file->stamp,
					   .part = file->part};
	scan->blocks = (struct sj_perf_blocks){0};
	scan->stream = (struct sj_perf_stream){&scan->file, meta, .blocks = &scan->blocks};
}

void sj_perf_scan_init(struct sj_perf_scan *scan, const struct sj_perf_file *file,
		       const struct sj_perf_meta *meta)
{
	scan->whole = file;
	start(scan, file, meta);
}

void sj_perf_scan_deinit(struct sj_perf_scan *scan)
{
	sj_perf_stream_deinit(&scan->stream);
	sj_perf_blocks_deinit(&scan->blocks);
}

enum symjet_result sj_perf_scan_next(struct sj_perf_scan *scan, const char **record)
{
	for (;;) {
		enum sj_perf_outcome outcome;
		enum symjet_result result =
			sj_perf_stream_next(&scan->stream, true, record, &outcome);
		if (result != SYMJET_OK)
			*record = NULL;
		if (sj_is_passing(result))
			return result;
		if (*record || scan->file.part == scan->whole->parts.count)
			return SYMJET_OK;
		sj_perf_scan_deinit(scan);
		start(scan, sj_perf_file_part(scan->whole, scan->file.part + 1U),
		      scan->stream.meta);
	}
}
