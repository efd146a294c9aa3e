// A look through a seekable recording's records, in the order stored, which does not
// disturb its reader.
#pragma once

#include "io/perf/stream.h"

struct sj_perf_scan {
	const struct sj_perf_file *whole; // a directory's files come one after another
	struct sj_perf_file file;
	struct sj_perf_blocks blocks;
	struct sj_perf_stream stream;
};

// The scan must not move, and `file` and `meta` must outlive it.
void sj_perf_scan_init(struct sj_perf_scan *scan, const struct sj_perf_file *file,
		       const struct sj_perf_meta *meta);
void sj_perf_scan_deinit(struct sj_perf_scan *scan);

// Gives the next record, which lasts until the next call, or NULL at the end. Damage is an
// end too, since the reader will report it: this fails only on a passing fault.
enum symjet_result sj_perf_scan_next(struct sj_perf_scan *scan, const char **record);
