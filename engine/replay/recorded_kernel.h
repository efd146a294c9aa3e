// The kernel of a recording: what its records say, and the search for its symbols.
#pragma once

#include "engine/machine/kernel.h"
#include "io/perf/meta.h"
#include "io/perf/records.h"

struct sj_recorded_kernel {
	struct sj_kernel kernel;
	struct symjet_build_id id;
	char reference[64];
	bool is_settled;
	bool is_host; // this machine runs the same build
};

// Notes a kernel-mode MMAP.
enum symjet_result sj_recorded_kernel_add(struct sj_recorded_kernel *recorded,
					  const struct sj_perf_meta *meta,
					  const struct sj_perf_change *map);

// Finds what the caller did not name, installs the kernel, and frees its files.
enum symjet_result sj_recorded_kernel_settle(struct sj_recorded_kernel *recorded,
					     struct symjet_engine *engine,
					     const struct sj_perf_meta *meta);

// Whether the recording was made under this machine's name and kernel release.
bool sj_is_recorded_here(const struct sj_perf_meta *meta);
