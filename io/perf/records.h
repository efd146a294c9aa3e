// The records that change a process or the kernel.
#pragma once

#include "io/perf/meta.h"

// Fields that a type lacks are zero. `name` points into the record.
struct sj_perf_change {
	enum sj_perf_type type; // MMAP2 comes as MMAP
	unsigned mode;
	// MMAP: not executable. COMM: from exec. FORK: made up. KSYMBOL: removed.
	bool variant;
	uint32_t pid, tid, parent_pid, parent_tid;
	uint64_t start, length, pgoff; // the range is cut to end by 2^64
	uint64_t device, inode, generation;
	struct symjet_build_id build_id;
	const char *name;
};

bool sj_perf_is_change(uint32_t type);

// A map for which both of these are false belongs to a virtual machine's guest.
bool sj_perf_is_kernel_map(const struct sj_perf_change *change);
bool sj_perf_is_user_map(const struct sj_perf_change *change);

// The time in a change's trailer; 0 if it has none.
uint64_t sj_perf_change_time(const struct sj_perf_meta *meta, struct sj_perf_record record);

// The thread in a record's trailer; 0 if it has none.
uint32_t sj_perf_trailer_tid(const struct sj_perf_meta *meta, struct sj_perf_record record);

// False if the record is too short.
bool sj_perf_change_parse(struct sj_perf_record record, struct sj_perf_change *change);
