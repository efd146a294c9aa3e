// Facts about this machine and its running processes.
#pragma once

#include "base/vec.h"

#define SJ_KERNEL_NOTES "/sys/kernel/notes"

// The running kernel's build-id; empty where it is not published.
enum symjet_result sj_host_kernel_id(struct symjet_build_id *id);
// The same from a copy of its notes. `root` is as for sj_open_regular().
enum symjet_result sj_kernel_notes_id(const char *root, const char *path,
				      struct symjet_build_id *id);

// Copy a vDSO into the empty `image`: this process's own, or another's.
enum symjet_result sj_host_vdso(sj_bytes *image);
enum symjet_result sj_process_vdso(uint32_t pid, uint64_t start, uint64_t length, sj_bytes *image);

struct sj_process_status {
	uint32_t uid;       // the file system uid, which owns the files that it creates
	uint32_t inner_pid; // in its own pid namespace
};

enum symjet_result sj_process_status(uint32_t pid, struct sj_process_status *status);

struct sj_process_start {
	uint64_t ticks;       // since boot. With its pid, that names a process for good
	uint32_t forked_from; // its present parent; 0 if it has called exec since the fork
};

// SYMJET_NOT_FOUND unless the process maps `addr`: the sign that a pid still means
// the process that was sampled.
enum symjet_result sj_process_maps_addr(uint32_t pid, uint64_t addr);

// SYMJET_NOT_FOUND if the process has exited, or is a kernel thread.
enum symjet_result sj_process_has_maps(uint32_t pid);

// Finds a thread through which to read the process. The main thread loses its maps when it exits,
// even if others live on.
enum symjet_result sj_process_live_thread(uint32_t pid, uint32_t *tid);

enum symjet_result sj_process_start(uint32_t pid, struct sj_process_start *start);

// The earliest wall time, in nanoseconds, that a count of clock ticks since boot can stand for.
uint64_t sj_wall_time_of_ticks(uint64_t ticks);
