// Hashing, and a hash map between 64-bit numbers. A zeroed map is empty.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

static inline uint64_t sj_hash_mix(uint64_t hash, uint64_t word)
{
	__extension__ typedef unsigned __int128 wide;
	wide product = (wide)(hash ^ word ^ 0x2d358dccaa6c78a5) * 0x9e3779b97f4a7c15;
	return (uint64_t)product ^ (uint64_t)(product >> 64);
}

uint64_t sj_hash_bytes(uint64_t seed, const void *data, size_t size);

static inline uint64_t sj_hash_string(const char *text)
{
	return sj_hash_bytes(0, text, strlen(text));
}

struct sj_map_entry {
	uint64_t key;
	uint64_t value; // 0 marks a free entry
};

struct sj_map {
	struct sj_map_entry *entries;
	size_t count, capacity;
};

void sj_map_deinit(struct sj_map *map);

// The entry that holds `key`, or the free one where it would go.
static inline struct sj_map_entry *sj_map_probe(const struct sj_map *map, uint64_t key)
{
	for (size_t i = sj_hash_mix(0, key);; i++) {
		struct sj_map_entry *entry = &map->entries[i & (map->capacity - 1)];
		if (entry->key == key || !entry->value)
			return entry;
	}
}

// 0 if absent.
static inline uint64_t sj_map_get(const struct sj_map *map, uint64_t key)
{
	return map->count ? sj_map_probe(map, key)->value : 0;
}

// A value of 0 removes the key. Only adding a key can run out of memory.
bool sj_map_set(struct sj_map *map, uint64_t key, uint64_t value);
