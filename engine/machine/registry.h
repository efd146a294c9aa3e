// The DSOs of one engine. A DSO is an object of the cache, under an id. Ids count up from 1 and
// are never used twice.
#pragma once

#include "base/hash.h"
#include "engine/cache/object.h"
#include "engine/machine/draft.h"

struct sj_dso {
	// Immutable.
	struct sj_range whole[2]; // for queries that name it, by side
	struct sj_object *object; // a reference, dropped a grace period after it is forgotten
	uint32_t id;
	struct sj_dso *parent; // whose JIT code it inherits

	// Under the writers' lock.
	size_t uses;  // versions, logged steps, children and `opens`; ranges count by attachment
	size_t opens; // by symjet_dso_open()
	bool has_claim_listed;
	struct sj_list attachments;
	struct sj_kin *kin; // the mapped DSOs of its build-id; else NULL
	struct sj_link kin_link;
	struct sj_garbage garbage;
};

struct sj_registry {
	sj_public_tree dsos; // by id
	// Immutable.
	struct sj_writers *writers;
	struct symjet_cache *cache;
	const struct sj_search *search;

	// Under the writers' lock.
	struct sj_set by_object, by_claim;
	struct sj_set attachments; // the ports that its ranges go through
	struct sj_set kins;
	uint32_t last_id;
	size_t count;
	size_t closed; // since the last sweep
};

void sj_registry_init(struct sj_registry *registry, struct sj_writers *writers,
		      struct symjet_cache *cache, const struct sj_search *search);
// Once no range is left.
void sj_registry_deinit(struct sj_registry *registry);

// Inside a read-side section, or under the writers' lock. NULL for an unknown id.
static inline struct sj_dso *sj_registry_peek(struct sj_registry *registry, uint32_t id)
{
	struct sj_dso *const *found =
		sj_search_get(registry->search, sj_published(&registry->dsos), id);
	return found ? *found : NULL;
}

// Outside read-side sections, and without the writers' lock: gives a reference to the DSO's object.
enum symjet_result sj_registry_acquire(struct sj_registry *registry, uint32_t id,
				       struct sj_object **object);

// Likewise outside sections and the lock: as symjet_dso_open() and symjet_dso_close().
// sj_registry_open() takes its own reference to the object.
enum symjet_result sj_registry_open(struct sj_registry *registry, struct sj_object *object,
				    uint32_t *id);
enum symjet_result sj_registry_open_file(struct sj_registry *registry, const struct sj_claim *claim,
					 uint32_t *id);
void sj_registry_close(struct sj_registry *registry, uint32_t id);

// The rest need the writers' lock, and the DSOs that they give last while it is held.

// Finds or makes the object's DSO. `parent` may be NULL.
enum symjet_result sj_registry_get(struct sj_registry *registry, struct sj_object *object,
				   struct sj_dso *parent, struct sj_dso **dso);

// The same for a file that is mapped at `time`. Copies of one build stand in for each other.
enum symjet_result sj_registry_get_mapped(struct sj_registry *registry, struct sj_claim claim,
					  uint64_t time, struct sj_dso **dso);

// A port of the DSO, which lasts until a sweep finds that no range goes through it.
enum symjet_result sj_registry_attach(struct sj_registry *registry, struct sj_dso *dso,
				      enum sj_side side, struct sj_shape shape,
				      struct sj_port **port);

// Adds 1 or -1 to the uses of a port or a DSO. Either may be NULL.
void sj_registry_count_port(struct sj_registry *registry, const struct sj_port *port, int change);

static inline void sj_dso_count_use(struct sj_dso *dso, int change)
{
	if (dso)
		dso->uses += (size_t)change;
}

// Makes later maps owe nothing to those so far.
void sj_registry_start_afresh(struct sj_registry *registry);

// Forgets what nothing uses: files only beyond `most_idle_files`. `*has_forgotten` says whether
// anything went.
enum symjet_result sj_registry_sweep(struct sj_registry *registry, size_t most_idle_files,
				     bool *has_forgotten);
