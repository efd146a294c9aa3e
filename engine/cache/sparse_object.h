// Reading more of an object whose build is sparse: a stored index of which only some groups of
// symbols are in memory. The object must be held, and these fail only on a passing fault.
//
// Rows of a sparse build always take the plain lookup, which needs a hold. Once a build has had
// about as many rows as it has groups, reading it whole would have cost no more. So at that point
// it is read whole.
#pragma once

#include "engine/cache/binding.h"

// Reads these groups.
enum symjet_result sj_object_read_groups(struct sj_object *object, struct sj_build *build,
					 const uint32_t *groups, size_t count);

// Tells of so many rows that wait for it, which may make it whole.
enum symjet_result sj_object_note_demand(struct sj_object *object, struct sj_build *build,
					 uint64_t rows);

// For any object: leaves its build with nothing more to read.
enum symjet_result sj_object_read_all(struct sj_object *object);

// As sj_build_symbol(), but it reads the symbol's group if need be.
enum symjet_result sj_object_read_symbol(struct sj_object *object, struct sj_build *build,
					 uint32_t number, bool demangle,
					 struct symjet_symbol *symbol);
