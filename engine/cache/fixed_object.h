// An object that is made whole, and never loads or is evicted: the kernel, a module that
// kallsyms names, or a BPF program.
#pragma once

#include "engine/cache/object.h"
#include "engine/locate/kernel_plan.h"

// The files that one kernel's symbols were read from. Its objects share them, so that
// collecting all of those copies each file once.
struct sj_origins;

enum symjet_result sj_origins_create(const struct sj_kernel_plan *plan, const char *symfs,
				     struct sj_origins **origins);
// Accepts NULL, and clears the pointer.
void sj_origins_release(struct sj_origins **origins);

// Builds the table, which is not a module's file, and copies what it needs. `origins` may be NULL.
enum symjet_result sj_fixed_object_create(struct symjet_cache *cache,
					  const struct sj_kernel_table *table,
					  struct sj_origins *origins, struct sj_object **object);
