// Hashing, and the one hash table: open addressing with linear probing. It has two
// faces. A map goes from 64-bit numbers to 64-bit numbers. A set holds items whose
// keys are longer, and always compares the key itself. Zeroed, both are empty.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

// 2^64 divided by the golden ratio. Multiplying by it spreads nearby numbers over the top bits.
#define SJ_HASH_SPREAD 0x9e3779b97f4a7c15

// Scales a hash to the range from 0 to count - 1, without dividing. `count` is less than 2^32.
static inline size_t sj_hash_below(uint64_t hash, uint64_t count)
{
	return (hash >> 32) * count >> 32;
}

// Folds the two halves of the product together.
static inline uint64_t sj_hash_multiply(uint64_t a, uint64_t b)
{
	__extension__ typedef unsigned __int128 wide;
	wide product = (wide)a * b;
	return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static inline uint64_t sj_hash_mix(uint64_t hash, uint64_t word)
{
	return sj_hash_multiply(hash ^ word ^ 0x2d358dccaa6c78a5, SJ_HASH_SPREAD);
}

uint64_t sj_hash_bytes(uint64_t seed, const void *data, size_t size);

// Slower than sj_hash_bytes() on data as short as a name, and faster on a whole ELF section. The
// two give different hashes.
uint64_t sj_hash_bulk(uint64_t seed, const void *data, size_t size);

static inline uint64_t sj_hash_string(const char *text)
{
	return sj_hash_bytes(0, text, strlen(text));
}

struct sj_map_entry {
	uint64_t key; // in a set, the hash of the item's key
	union {
		uint64_t value; // 0 marks a free entry
		void *item;
	};
};

struct sj_map {
	struct sj_map_entry *entries;
	size_t count, capacity;
};

void sj_map_deinit(struct sj_map *map);

// Empties the map in time proportional to its count. So a map that was mostly empty frees its
// memory, and any other keeps it.
void sj_map_clear(struct sj_map *map);

// The entry that a search for `key` looks at in its nth step. The map must not be empty.
static inline struct sj_map_entry *sj_map_step(const struct sj_map *map, uint64_t key, size_t step)
{
	return &map->entries[(sj_hash_mix(0, key) + step) & (map->capacity - 1)];
}

// 0 if absent.
static inline uint64_t sj_map_get(const struct sj_map *map, uint64_t key)
{
	for (size_t step = 0; map->count; step++) {
		const struct sj_map_entry *entry = sj_map_step(map, key, step);
		if (entry->key == key || !entry->value)
			return entry->value;
	}
	return 0;
}

// A value of 0 removes the key. Only adding a key can run out of memory.
bool sj_map_set(struct sj_map *map, uint64_t key, uint64_t value);

// The items stay the caller's.
struct sj_set {
	struct sj_map map;
};

void sj_set_deinit(struct sj_set *set);

typedef bool sj_has_key_fn(const void *item, const void *key);

// The item that has `key`, whose hash is `hash`; else NULL.
static inline void *sj_set_find(const struct sj_set *set, uint64_t hash, sj_has_key_fn *has_key,
				const void *key)
{
	for (size_t step = 0; set->map.count; step++) {
		const struct sj_map_entry *entry = sj_map_step(&set->map, hash, step);
		if (!entry->item || (entry->key == hash && has_key(entry->item, key)))
			return entry->item;
	}
	return NULL;
}

// These two bring what sj_set_find() will read into the CPU's cache. sj_set_prefetch() fetches the
// entry. Later, sj_set_likely() gives that entry's item, or NULL, for the caller to prefetch.
static inline void sj_set_prefetch(const struct sj_set *set, uint64_t hash)
{
	if (set->map.count)
		__builtin_prefetch(sj_map_step(&set->map, hash, 0));
}

static inline const void *sj_set_likely(const struct sj_set *set, uint64_t hash)
{
	return set->map.count ? sj_map_step(&set->map, hash, 0)->item : NULL;
}

// Makes room for so many items in all. False when memory runs out.
bool sj_set_reserve(struct sj_set *set, size_t count);

// Adds an item that is not there yet. False when memory runs out.
bool sj_set_add(struct sj_set *set, uint64_t hash, void *item);

// Does nothing if the item is not there.
void sj_set_remove(struct sj_set *set, uint64_t hash, const void *item);
