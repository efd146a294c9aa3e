// The directory that `perf record --threads` writes. Its file `data` is a recording with the
// records that perf made up, and data.0, data.1 and so on each have those of one of the kernel's
// buffers. Under --kcore there may be only `data`.
#pragma once

#include "base/arena.h"
#include "io/perf/file.h"

// As sj_perf_file_init(). The files' names go to `names`.
enum symjet_result sj_perf_directory_init(struct sj_perf_file *file, const char *name, int fd,
					  struct sj_arena *names, struct sj_perf_meta *meta);
