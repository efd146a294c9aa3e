// A sample's user registers, from perf's numbers to DWARF's.
#pragma once

#include "io/perf/meta.h"
#include "io/perf/sample.h"
#include "io/unwind/cpu.h"

// NULL, and no registers, if the thread ran on a CPU whose stacks cannot be unwound.
const struct sj_cpu *sj_perf_registers(enum sj_perf_arch arch,
				       const struct sj_perf_event_type *type,
				       const struct sj_perf_extras *extras,
				       struct sj_registers *registers);

// Under --call-graph fp on AArch64, perf saves just this register.
static inline bool sj_perf_saves_only_link(enum sj_perf_arch arch,
					   const struct sj_perf_event_type *type)
{
	return arch == SJ_PERF_ARM64 && type->user_registers == sj_register_bit(sj_aarch64.ra);
}
