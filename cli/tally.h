// Counts by key, where a key is any bytes. A zeroed table is empty.
#pragma once

#include "base/arena.h"
#include "base/hash.h"
#include "base/vec.h"

struct tally {
	uint64_t first; // the number of the first sample counted
	uint64_t samples, period;
	uint64_t hash;
	uint32_t number; // its place in `list`
	uint32_t size;
	_Alignas(8) char key[]; // and then a NUL
};

struct tallies {
	SJ_VEC(struct tally *) list; // in the order added
	struct sj_set set;
	struct sj_arena arena;
};

void tallies_deinit(struct tallies *tallies);

static inline uint64_t tally_hash(const void *key, size_t size)
{
	return sj_hash_bytes(0, key, size);
}

static inline void tallies_prefetch(const struct tallies *tallies, uint64_t hash)
{
	sj_set_prefetch(&tallies->set, hash);
}

// Once the hash entry has arrived.
static inline void tallies_prefetch_key(const struct tallies *tallies, uint64_t hash)
{
	const char *likely = sj_set_likely(&tallies->set, hash);
	for (size_t line = 0; likely && line < 3; line++)
		__builtin_prefetch(likely + 64 * line);
}

// NULL if the key has none.
const struct tally *tallies_find(const struct tallies *tallies, uint64_t hash, const void *key,
				 size_t size);

// Finds the key's tally, or adds one of zero. NULL when memory runs out.
struct tally *tallies_get(struct tallies *tallies, uint64_t hash, const void *key, size_t size);

// Adds the counts of `other`, which must outlive `tallies`: its keys are not copied.
bool tallies_merge(struct tallies *tallies, const struct tallies *other);
