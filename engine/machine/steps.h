// What one step does to a version of its process. Under the writers' lock.
#pragma once

#include "engine/locate/evidence.h"
#include "engine/machine/history.h"

// What a step needs besides itself.
struct sj_setting {
	struct sj_history *history;
	const struct sj_site *site;
	const struct sj_source *source;
};

// Makes the version that follows `before`, which is the parent's for a fork, and may be NULL.
// `*version` holds its counts even if this fails.
enum symjet_result sj_step_apply(const struct sj_setting *setting, struct sj_step *step,
				 const struct sj_version *before, struct sj_version *version);

// The DSO for a step that maps a jitdump, in a process whose JIT DSO is `jit`, or NULL.
enum symjet_result sj_step_open_jitdump(const struct sj_setting *setting, struct sj_step *step,
					struct sj_dso *jit, const char *path, uint64_t inode);
