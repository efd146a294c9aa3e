// Where calls end in the code of a kernel or a module, for callers that want no lines.
#pragma once

#include "engine/cache/object.h"

// True too if nothing tells. Reads the object's file on first use, so it needs no lock held.
enum symjet_result sj_object_may_follow_call(struct sj_object *object, uint64_t objdump_addr,
					     bool *may);
