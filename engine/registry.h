// Every DSO that the engine knows, by identity and by id. Ids count up from 1 and
// are never used twice.
#pragma once

#include "engine/engine.h"

// Inside a read-side section. NULL for an unknown id.
static inline struct sj_dso *sj_registry_peek(struct symjet_engine *engine, uint32_t id)
{
	struct sj_dso *const *found =
		sj_search_get(engine->search, sj_published(&engine->dsos), id);
	return found ? *found : NULL;
}

// Outside one: gives a reference.
enum symjet_result sj_registry_acquire(struct symjet_engine *engine, uint32_t id,
				       struct sj_dso **dso);

// Gives the id of a new DSO that never loads anything, as symjet_dso_open() would.
// It takes over `*loaded` and `*facts`; with neither, it is missing, for `problem`.
enum symjet_result sj_registry_open_fixed(struct symjet_engine *engine,
					  const struct sj_identity *identity,
					  struct sj_loaded **loaded, struct sj_facts **facts,
					  const char *problem, uint32_t *id);

// The same for a DSO that is looked for when it is needed.
enum symjet_result sj_registry_open(struct symjet_engine *engine,
				    const struct sj_identity *identity,
				    const struct sj_sighting *seen, uint32_t *id);

// The rest need the writers' lock, and the DSOs that they give last while it is held.

// Finds or makes the DSO. `seen` may be NULL.
enum symjet_result sj_registry_get(struct symjet_engine *engine, const struct sj_identity *identity,
				   const struct sj_sighting *seen, struct sj_dso **dso);

struct sj_jit_owner;
enum symjet_result sj_registry_add_jit(struct symjet_engine *engine,
				       const struct sj_identity *identity,
				       const struct sj_jit_owner *owner, struct sj_dso **dso);

// A new DSO with the one symbol `name`.
enum symjet_result sj_registry_add_function(struct symjet_engine *engine, const char *name,
					    uint64_t start, uint64_t size, struct sj_dso **dso);

// Forgets DSOs that nothing uses: files only once there are many. Sets
// `*has_jit_tables` if some that are now garbage have one.
enum symjet_result sj_registry_sweep(struct symjet_engine *engine, bool *has_jit_tables);

void sj_registry_deinit(struct symjet_engine *engine);
