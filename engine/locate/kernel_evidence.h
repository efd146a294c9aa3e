// What a recording says of its kernel.
#pragma once

#include "io/linux/modules.h"

#define SJ_KERNEL_NAME "[kernel.kallsyms]"

struct sj_kernel_evidence {
	struct symjet_build_id build_id;
	const char *host_name, *release; // "" if unknown
	uint64_t perf_version;           // the major one; 0 if unknown
	bool is_sampled;                 // so its symbols are worth a search

	// From the kernel's own map. The symbol `reference` was at `reference_addr`, unless that
	// is 0. `perf inject -B` leaves the name out, and the address is then the map's start.
	char reference[64];
	uint64_t reference_addr;
	uint64_t start, length;

	struct sj_modules modules;
};

// Takes in a map of the kernel itself, as perf records it. False if it tells nothing new.
bool sj_kernel_evidence_note(struct sj_kernel_evidence *evidence, const char *reference,
			     uint64_t start, uint64_t length, uint64_t pgoff,
			     const struct symjet_build_id *id);
