// A DSO: its identity, and whatever has been read of it so far.
#pragma once

#include "engine/facts.h"
#include "engine/locate/finder.h"
#include "engine/sync/rcu.h"
#include "index/search.h"

// The spaces in which a table is reached.
enum sj_side {
	SJ_BY_OFFSET = 0,
	SJ_BY_OBJDUMP = 1,
};

enum sj_range_flag {
	SJ_RANGE_OBJDUMP = SJ_BY_OBJDUMP,
	SJ_RANGE_DATA = 1 << 1,
	SJ_RANGE_JIT = 1 << 2, // no DSO of its own: it belongs to the process's JIT table
};

// Reasons to search again.
enum sj_news {
	SJ_NEWS_OF_FILE = 1 << 0,
	SJ_NEWS_OF_DEBUG_FILE = 1 << 1,
};

// A table in memory. Immutable once published, but for the demangled names.
struct sj_loaded {
	struct sj_view views[2];
	// Covers nothing. The budget points a slot here to learn whether the table
	// is still used: the next lookup goes the plain way, and points it back.
	struct sj_view asleep;
	struct sj_table table;
	const struct sj_facts *facts;
	uint32_t first_id;
	bool stripped;
	_Atomic(void *) demangled; // a struct sj_demangled
	atomic_size_t demangled_bytes;
	struct sj_garbage garbage;
};

struct sj_dso {
	// For readers. Stores are release stores under the loader's lock, and pair
	// with acquire loads in index/kernel*.h, lookup.c and convert.c.
	_Alignas(64) sj_slot slots[2];
	_Atomic(struct sj_loaded *) loaded;
	_Atomic(struct sj_facts *) facts;
	_Atomic uint64_t retry_at; // with `failure`, when to look again
	_Atomic uint32_t failure;  // why there is no table: a symjet_status, or 0
	uint32_t id;
	struct sj_jit *jit;
	struct symjet_engine *engine;

	// Immutable.
	struct sj_range whole[2]; // for queries that name the DSO
	struct sj_identity identity;
	uint64_t hash;
	bool is_fixed; // made with its table or its failure, and never loaded or evicted

	// The registry holds one, and so does each user outside a read-side section.
	atomic_uint refs;
	struct sj_garbage garbage;

	// Under the writers' lock.
	size_t uses; // ranges, versions, logged steps and symjet_dso_open()
	size_t opens;
	struct sj_dso *same_hash;

	// Under the loader's lock.
	struct sj_sighting sightings[SJ_MAX_SIGHTINGS]; // these own their paths
	size_t sightings_made;
	char *problem;
	size_t pins;
	bool busy; // a thread is reading its files
	bool queued;
	bool requested; // still to be loaded in the background
	bool stale;     // to be evicted once unpinned
	uint8_t news;   // of enum sj_news: what came since the latest search began
	bool forgotten;
	bool has_slept; // since its table was loaded
	bool is_spared; // the hand will pass it once more
	struct sj_dso *next_queued;
	struct sj_dso *ring_next, *ring_previous;
	uint64_t evicted_at;  // the budget's count of evicted bytes, then
	uint64_t fingerprint; // of the table last evicted
	uint32_t first_id, next_id;
};

static inline struct sj_dso *sj_range_dso(const struct sj_range *range)
{
	return SJ_CONTAINER(range->slot - (range->flags & SJ_RANGE_OBJDUMP), struct sj_dso, slots);
}

// A hold on names is the DSO itself, with a reference and a pin.
static inline struct sj_dso *sj_names_dso(struct symjet_names *names)
{
	return (struct sj_dso *)names;
}

// Copies the identity's strings. Starts with one reference.
struct sj_dso *sj_dso_create(struct symjet_engine *engine, const struct sj_identity *identity,
			     uint32_t id);

static inline struct sj_dso *sj_dso_acquire(struct sj_dso *dso)
{
	if (dso)
		atomic_fetch_add_explicit(&dso->refs, 1, memory_order_relaxed);
	return dso;
}

// Accepts NULL, and clears the pointer. Takes no lock.
void sj_dso_release(struct sj_dso **dso);

// Why there is no table, or SYMJET_PENDING if it is time to read the files. At time 0,
// no failure is due for a retry.
enum symjet_status sj_dso_absence(const struct sj_dso *dso, uint64_t now_ms);

// Builds the table. It still needs sj_loaded_bind().
enum symjet_result sj_loaded_create(const struct sj_symbol *symbols, size_t count,
				    struct sj_loaded **loaded);
void sj_loaded_bind(struct sj_loaded *loaded, const struct sj_facts *facts, uint32_t first_id,
		    uint32_t dso);
void sj_loaded_destroy(struct sj_loaded **loaded);
size_t sj_loaded_bytes(const struct sj_loaded *loaded);
