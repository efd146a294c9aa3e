// The running processes of --pid, whose maps are read again as they change.
//
// Each change gives the engine a new snapshot of the maps, valid from its time on. A chunk carries
// the time at which it was read, so it keeps its own maps while later chunks get newer ones. These
// times only count chunks, and belong to no clock. So JIT code is asked for as it is now, and a
// process that has exited never looks quiet for long enough to be dropped.
#pragma once

#include "cli/input.h"

struct live_process {
	uint32_t pid;
	// /proc/PID, or -1. Like a pidfd, it never comes to mean a later process of that pid.
	int directory;
	sj_bytes seen; // what describe() gave at the last snapshot; empty if that is not known
};

struct live {
	struct symjet_engine *engine;
	SJ_VEC(struct live_process) processes;
	sj_bytes description; // scratch
	uint64_t time;        // of the latest chunk
	size_t checked_bytes; // input still to be read that was written before the last check
};

// Opens each /proc/PID, but reads nothing yet: the pids may turn out to be filters on a recording.
// Needs deinit even if it fails.
enum symjet_result live_init(struct live *live, struct symjet_engine *engine, const uint32_t *pids,
			     size_t count);
void live_deinit(struct live *live);

// Takes the first snapshots, at time 0. Fails if a process cannot be read.
enum symjet_result live_start(struct live *live);

// Call it after reading a chunk of `size` bytes from `input`, and before answering it. Gives the
// chunk's time, and whether a new snapshot precedes it.
enum symjet_result live_refresh(struct live *live, const struct input *input, size_t size,
				uint64_t *time, bool *changed);
