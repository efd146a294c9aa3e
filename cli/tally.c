#include "cli/tally.h"

#include <string.h>

void tallies_deinit(struct tallies *tallies)
{
	free(tallies->list.at);
	free(tallies->slots);
	sj_arena_deinit(&tallies->arena);
}

static bool grow(struct tallies *tallies)
{
	size_t capacity = tallies->capacity ? 2 * tallies->capacity : 1024;
	struct tally_slot *slots = sj_zeroed_lines(capacity * sizeof *slots);
	if (!slots)
		return false;
	for (size_t i = 0; i < tallies->capacity; i++) {
		size_t at = tallies->slots[i].hash;
		while (tallies->slots[i].tally && slots[at & (capacity - 1)].tally)
			at++;
		if (tallies->slots[i].tally)
			slots[at & (capacity - 1)] = tallies->slots[i];
	}
	free(tallies->slots);
	tallies->slots = slots;
	tallies->capacity = capacity;
	return true;
}

// The key's slot, or the free one for it, with room in `list` to fill it.
static struct tally_slot *probe(struct tallies *tallies, uint64_t hash, const void *key,
				size_t size)
{
	if ((2 * tallies->list.count >= tallies->capacity && !grow(tallies)) ||
	    !sj_vec_reserve(&tallies->list, 1))
		return NULL;
	for (size_t at = hash;; at++) {
		struct tally_slot *slot = &tallies->slots[at & (tallies->capacity - 1)];
		if (!slot->tally || (slot->hash == hash && slot->tally->size == size &&
				     !memcmp(slot->tally->key, key, size)))
			return slot;
	}
}

static struct tally *add(struct tallies *tallies, struct tally_slot *slot, uint64_t hash,
			 struct tally *tally)
{
	tally->number = (uint32_t)tallies->list.count;
	*slot = (struct tally_slot){hash, tally};
	return tallies->list.at[tallies->list.count++] = tally;
}

struct tally *tallies_get(struct tallies *tallies, uint64_t hash, const void *key, size_t size)
{
	struct tally_slot *slot = probe(tallies, hash, key, size);
	if (!slot || slot->tally)
		return slot ? slot->tally : NULL;
	// Multiples of 8 keep the arena aligned.
	struct tally *tally =
		(void *)sj_arena_alloc(&tallies->arena, sizeof *tally + (size | 7) + 1);
	if (!tally)
		return NULL;
	*tally = (struct tally){.first = UINT64_MAX, .size = (uint32_t)size};
	memcpy(tally->key, key, size);
	tally->key[size] = '\0';
	return add(tallies, slot, hash, tally);
}

bool tallies_merge(struct tallies *tallies, const struct tallies *other)
{
	for (size_t i = 0; i < other->capacity; i++) {
		__builtin_prefetch(other->slots[(i + 32) & (other->capacity - 1)].tally);
		struct tally *from = other->slots[i].tally;
		if (!from)
			continue;
		struct tally_slot *slot =
			probe(tallies, other->slots[i].hash, from->key, from->size);
		if (!slot)
			return false;
		if (!slot->tally) {
			add(tallies, slot, other->slots[i].hash, from);
			continue;
		}
		slot->tally->first = SJ_MIN(slot->tally->first, from->first);
		slot->tally->samples += from->samples;
		slot->tally->period += from->period;
	}
	return true;
}
