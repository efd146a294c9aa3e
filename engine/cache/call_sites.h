// Where calls end in an object's code, for callers that want no lines.
#pragma once

#include "engine/cache/object.h"

// For a type's `open_instructions`, once it has searched for the code.
enum symjet_result sj_open_found_instructions(const struct sj_found *found, const char *section,
					      struct sj_instructions *instructions);

// After sj_object_caller_kind(): whether only the lines of an index can tell.
bool sj_object_has_indexed_calls(const struct sj_object *object);

// Reads the object's file on first use, so it needs no lock held.
enum symjet_result sj_object_caller_kind(struct sj_object *object, uint64_t objdump_addr,
					 enum symjet_caller_kind *kind);
