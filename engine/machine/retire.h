// Forgetting the past. symjet_retire() is here too.
#pragma once

#include "engine/machine/machine.h"

// As symjet_retire(), but keeps up to `most_idle_files` files that nothing maps.
enum symjet_result sj_retire(struct symjet_engine *engine, uint64_t watermark,
			     size_t most_idle_files);

// Forgets every process, the kernel and the watermark. Ids expire as they do on retiring.
enum symjet_result sj_retire_all(struct symjet_engine *engine);
