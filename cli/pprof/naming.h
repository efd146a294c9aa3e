// Gives a profile's locations their functions and lines.
#pragma once

#include "cli/labels.h"
#include "cli/pprof/placing.h"

struct naming_totals {
	uint64_t asked;    // locations that needed a name; `labels` counts their misses
	uint64_t kept;     // locations that needed none
	uint64_t improved; // those of `kept` that had only a name, and got lines
	uint64_t obstacles[OBSTACLE_COUNT];
};

// Writes the named profile into `out`. `elf` is the DSO of --elf, or 0.
enum symjet_result name_profile(const struct pprof *profile, const struct options *options,
				uint32_t elf, struct labels *labels, struct naming_totals *totals,
				struct sj_wire_out *out);
