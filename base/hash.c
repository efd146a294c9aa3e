#include "base/hash.h"

#include <string.h>

#include "base/vec.h"

uint64_t sj_hash_bytes(uint64_t seed, const void *data, size_t size)
{
	const char *bytes = data;
	// Two lanes, so that one multiplication need not wait for the other.
	uint64_t even = sj_hash_mix(seed, size), odd = ~seed, words[2];
	for (; size >= sizeof words; bytes += sizeof words, size -= sizeof words) {
		memcpy(words, bytes, sizeof words);
		even = sj_hash_mix(even, words[0]);
		odd = sj_hash_mix(odd, words[1]);
	}
	words[0] = words[1] = 0;
	if (size)
		memcpy(words, bytes, size);
	return sj_hash_mix(sj_hash_mix(even, words[0]), sj_hash_mix(odd, words[1]) << 1);
}

// Takes in 16 bytes with one multiplication.
static uint64_t mix_two(uint64_t hash, const char *bytes)
{
	uint64_t words[2];
	memcpy(words, bytes, sizeof words);
	return sj_hash_multiply(hash ^ words[0], words[1] ^ SJ_HASH_SPREAD);
}

uint64_t sj_hash_bulk(uint64_t seed, const void *data, size_t size)
{
	const char *bytes = data;
	uint64_t a = sj_hash_mix(seed, size), b = sj_hash_mix(a, 1), c = sj_hash_mix(b, 2),
		 d = sj_hash_mix(c, 3);
	for (; size >= 64; bytes += 64, size -= 64) {
		a = mix_two(a, bytes);
		b = mix_two(b, bytes + 16);
		c = mix_two(c, bytes + 32);
		d = mix_two(d, bytes + 48);
	}
	const uint64_t lanes[] = {a, b, c, d};
	return sj_hash_bytes(sj_hash_bytes(seed, lanes, sizeof lanes), bytes, size);
}

void sj_map_deinit(struct sj_map *map)
{
	free(map->entries);
	*map = (struct sj_map){0};
}

void sj_map_clear(struct sj_map *map)
{
	if (map->capacity > 64 * map->count)
		sj_map_deinit(map);
	else if (map->count)
		memset(map->entries, 0, map->capacity * sizeof *map->entries);
	map->count = 0;
}

// Puts an entry in the first free place that a search for its key would reach.
static void place(struct sj_map *map, struct sj_map_entry entry)
{
	size_t step = 0;
	while (sj_map_step(map, entry.key, step)->value)
		step++;
	*sj_map_step(map, entry.key, step) = entry;
}

// Grows the map so that `count` entries fill at most half of it.
static bool make_room(struct sj_map *map, size_t count)
{
	if (2 * count <= map->capacity)
		return true;
	struct sj_map grown = {.count = map->count, .capacity = 16};
	while (grown.capacity < 2 * count)
		grown.capacity *= 2;
	grown.entries = sj_zeroed_lines(grown.capacity * sizeof *grown.entries);
	if (!grown.entries)
		return false;
	for (size_t i = 0; i < map->capacity; i++)
		if (map->entries[i].value)
			place(&grown, map->entries[i]);
	free(map->entries);
	*map = grown;
	return true;
}

static bool add(struct sj_map *map, struct sj_map_entry entry)
{
	if (!make_room(map, map->count + 1))
		return false;
	place(map, entry);
	map->count++;
	return true;
}

// Entries that probed past the hole move back, so no tombstone is needed.
static void erase(struct sj_map *map, struct sj_map_entry *hole)
{
	*hole = (struct sj_map_entry){0};
	map->count--;
	for (size_t i = (size_t)(hole - map->entries) + 1;; i++) {
		struct sj_map_entry *entry = &map->entries[i & (map->capacity - 1)];
		struct sj_map_entry moved = *entry;
		if (!moved.value)
			return;
		*entry = (struct sj_map_entry){0};
		place(map, moved);
	}
}

bool sj_map_set(struct sj_map *map, uint64_t key, uint64_t value)
{
	for (size_t step = 0; map->count && sj_map_step(map, key, step)->value; step++) {
		struct sj_map_entry *entry = sj_map_step(map, key, step);
		if (entry->key != key)
			continue;
		if (value)
			entry->value = value;
		else
			erase(map, entry);
		return true;
	}
	return !value || add(map, (struct sj_map_entry){.key = key, .value = value});
}

void sj_set_deinit(struct sj_set *set)
{
	sj_map_deinit(&set->map);
}

bool sj_set_reserve(struct sj_set *set, size_t count)
{
	return make_room(&set->map, count);
}

bool sj_set_add(struct sj_set *set, uint64_t hash, void *item)
{
	return add(&set->map, (struct sj_map_entry){.key = hash, .item = item});
}

void sj_set_remove(struct sj_set *set, uint64_t hash, const void *item)
{
	for (size_t step = 0; set->map.count; step++) {
		struct sj_map_entry *entry = sj_map_step(&set->map, hash, step);
		bool is_last = !entry->item || entry->item == item;
		if (entry->item == item)
			erase(&set->map, entry);
		if (is_last)
			return;
	}
}
