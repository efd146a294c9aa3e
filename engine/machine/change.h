// A group of changes to a machine's history, published together or not at all. Under the
// writers' lock.
#pragma once

#include "engine/machine/steps.h"

struct sj_change {
	struct sj_setting setting;
	struct sj_draft *draft;
	size_t logged_before;
	size_t process_count, step_count;
	SJ_VEC(uint32_t) touched; // pids whose `flat` has been dropped
	uint64_t rewind_to;       // the time of the earliest late step, or 0
};

// Needs deinit either way, which undoes what was not committed. Only steps need more of the
// setting than its history.
enum symjet_result sj_change_init(struct sj_change *change, struct sj_setting setting);
void sj_change_deinit(struct sj_change *change);

// With the changes so far. NULL if there is none.
const struct sj_process *sj_change_process(const struct sj_change *change, uint32_t pid);

// The step must not be older than the watermark.
enum symjet_result sj_change_add(struct sj_change *change, struct sj_step step);

// Removes the versions with times in [first, last], or a whole process.
enum symjet_result sj_change_drop_versions(struct sj_change *change, uint32_t pid, uint64_t first,
					   uint64_t last);
enum symjet_result sj_change_drop_process(struct sj_change *change, uint32_t pid);

enum symjet_result sj_change_commit(struct sj_change *change);
