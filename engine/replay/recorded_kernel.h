// The kernel of a recording: gathers what its records say, for engine/locate to judge.
#pragma once

#include "engine/locate/kernel_plan.h"
#include "io/perf/meta.h"
#include "io/perf/records.h"

// A zeroed struct is ready.
struct sj_recorded_kernel {
	struct sj_kernel_files files;
	struct sj_kernel_evidence evidence;
	bool is_settled;
	bool is_host; // this machine runs the same build
};

// Frees the files and the evidence, which a settled kernel no longer needs.
void sj_recorded_kernel_deinit(struct sj_recorded_kernel *kernel);

// Notes the map of the kernel or of a module.
enum symjet_result sj_recorded_kernel_add(struct sj_recorded_kernel *kernel,
					  const struct sj_perf_meta *meta,
					  const struct sj_perf_change *map);

// As sj_kernel_plan_init(), by what has been noted so far.
enum symjet_result sj_recorded_kernel_plan(struct sj_recorded_kernel *kernel,
					   const struct sj_search_paths *paths,
					   const struct sj_perf_meta *meta,
					   struct sj_kernel_plan *plan);

// Whether the recording was made under this machine's name and kernel release.
bool sj_is_recorded_here(const struct sj_perf_meta *meta);
