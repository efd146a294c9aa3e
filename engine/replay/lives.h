// When each program of a recording could last have written its perf map. A program ends at its
// process's next exec, or when another process gets the pid. It also ends when its last thread has
// exited, and so have the children that it forked: a daemon writes on through its parent's file.
#pragma once

#include "engine/replay/tasks.h"
#include "io/perf/records.h"

struct sj_task_change {
	uint64_t time; // first, as the key to sort by
	uint32_t pid, tid, parent_pid;
	enum sj_perf_type type;
	bool variant; // as in struct sj_perf_change
};

struct sj_ending {
	uint64_t time;
	size_t earlier; // the pid's ending before this one: its index plus one, or 0
};

// A zeroed struct is empty.
struct sj_lives {
	SJ_VEC(struct sj_task_change) changes; // until they are settled
	SJ_VEC(struct sj_ending) endings;
	struct sj_map latest; // a pid to the index of its last ending, plus one
};

void sj_lives_deinit(struct sj_lives *lives);

// Note all changes, in any order, and then settle once.
enum symjet_result sj_lives_note(struct sj_lives *lives, const struct sj_perf_change *change,
				 uint64_t time);
enum symjet_result sj_lives_settle(struct sj_lives *lives);

// When the program that `pid` ran at `time` ended; 0 if the recording does not show it.
uint64_t sj_lives_end(const struct sj_lives *lives, uint32_t pid, uint64_t time);
