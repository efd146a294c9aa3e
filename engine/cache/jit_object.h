// The object of one process's JIT code: the code that its own perf map and jitdump announce and,
// failing that, the code that its parent had announced before the fork. Unlike other tables this
// one grows, so it has a lock, which readers share. It belongs to one engine.
#pragma once

#include "engine/cache/object.h"

// Zeroed, for a process that inherited no JIT code.
struct sj_jit_parent {
	struct sj_object *object;
	uint32_t dso;  // for the frames that it answers
	uint64_t time; // of the fork; 0 if unknown
};

// `symfs` and `dump` may be NULL, and are copied. Reads no file.
enum symjet_result sj_jit_object_create(struct symjet_cache *cache, const struct sj_search *search,
					const struct sj_jit_owner *owner, const char *symfs,
					const char *dump, struct sj_jit_parent parent,
					struct sj_object **object);

// What it was made from.
const struct sj_jit_owner *sj_jit_object_owner(const struct sj_object *object);
const char *sj_jit_object_dump(const struct sj_object *object);
struct sj_jit_parent sj_jit_object_parent(const struct sj_object *object);
