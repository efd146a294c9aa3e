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

// What a running process may have of the JIT code of a parent that no event has told of.
struct sj_heritage {
	uint32_t parent;
	uint64_t addr;    // of memory that both map
	const char *dump; // the parent's, or NULL
	uint64_t dump_inode;
};

// Gives the step, an exec, a JIT DSO with that behind it.
enum symjet_result sj_step_inherit(const struct sj_setting *setting, struct sj_step *step,
				   const struct sj_heritage *heritage);
