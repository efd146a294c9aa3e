// The DSOs that a process can see.
#pragma once

#include "engine/machine/machine.h"

typedef SJ_VEC(uint32_t) sj_dso_ids;

// Appends each once, the process's before the kernel's. JIT code always counts as code.
enum symjet_result sj_list_dsos(struct symjet_engine *engine, uint32_t pid, uint64_t time,
				bool only_code, sj_dso_ids *ids);

// Whether the process was last said to run on this machine.
bool sj_is_live(struct symjet_engine *engine, uint32_t pid);
