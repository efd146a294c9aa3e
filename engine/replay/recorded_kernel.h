// The kernel of a recording: gathers what its records say, for engine/locate to judge.
#pragma once

#include "engine/locate/kernel_plan.h"
#include "engine/replay/programs.h"
#include "engine/replay/survey.h"

// In a file, the first plan is final, since a survey finds every map. In a pipe, the
// kernel's map may come after samples, and after `perf inject -B` each module's does.
//
//   UNPLANNED -> FINAL, or PROVISIONAL <-> OUTDATED -> FINAL, or POSTPONED -> FINAL
enum sj_kernel_state {
	SJ_KERNEL_UNPLANNED,
	SJ_KERNEL_PROVISIONAL, // planned without a reference symbol
	SJ_KERNEL_OUTDATED,    // a map has come since
	SJ_KERNEL_POSTPONED,   // its evidence is complete
	SJ_KERNEL_FINAL,
};

// A zeroed struct is ready.
struct sj_recorded_kernel {
	enum sj_kernel_state state;
	bool is_host; // this machine runs the same build

	// These are freed once the state is final.
	struct sj_kernel_files files;
	struct sj_kernel_evidence evidence;
	char host_name[128], release[128]; // for the evidence
	struct sj_programs programs;       // which a new plan would sweep away
};

void sj_recorded_kernel_deinit(struct sj_recorded_kernel *kernel);

// Notes a KSYMBOL record, or the map of the kernel or of a module.
enum symjet_result sj_recorded_kernel_note(struct sj_recorded_kernel *kernel,
					   const struct sj_perf_meta *meta,
					   const struct sj_perf_change *change);

static inline bool sj_recorded_kernel_needs_plan(const struct sj_recorded_kernel *kernel)
{
	return kernel->state == SJ_KERNEL_UNPLANNED || kernel->state == SJ_KERNEL_OUTDATED;
}

// Completes the evidence, as far as it can be, for sj_kernel_plan_init().
enum symjet_result sj_recorded_kernel_gather(struct sj_recorded_kernel *kernel,
					     struct sj_survey *survey);

// After that, in a file: postpones the plan if `is_host` can be told without it.
enum symjet_result sj_recorded_kernel_postpone(struct sj_recorded_kernel *kernel);

// Call it once the plan has been used.
void sj_recorded_kernel_settle(struct sj_recorded_kernel *kernel, const struct sj_survey *survey,
			       const struct sj_kernel_plan *plan);
