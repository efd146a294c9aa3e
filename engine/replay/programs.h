// The BPF programs and trampolines that a recording has loaded and not yet removed.
#pragma once

#include "io/perf/records.h"

struct sj_program {
	uint64_t start, length;
	char *name;
};

// A zeroed struct is empty.
struct sj_programs {
	SJ_VEC(struct sj_program) list;
	struct sj_map numbers; // a start to its index plus one
};

void sj_programs_deinit(struct sj_programs *programs);

// Follows a KSYMBOL record.
enum symjet_result sj_programs_note(struct sj_programs *programs,
				    const struct sj_perf_change *symbol);
