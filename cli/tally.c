#include "cli/tally.h"

#include "base/text.h"

enum {
	MERGE_LOOKAHEAD = 16
};

void tallies_deinit(struct tallies *tallies)
{
	free(tallies->list.at);
	sj_set_deinit(&tallies->set);
	sj_arena_deinit(&tallies->arena);
}

static bool has_key(const void *item, const void *key)
{
	const struct tally *tally = item;
	const struct sj_text *bytes = key;
	return tally->size == sj_text_length(*bytes) && !memcmp(tally->key, bytes->at, tally->size);
}

static inline struct tally *find(const struct tallies *tallies, uint64_t hash, const char *key,
				 size_t size)
{
	return sj_set_find(&tallies->set, hash, has_key, &(struct sj_text){key, key + size});
}

const struct tally *tallies_find(const struct tallies *tallies, uint64_t hash, const void *key,
				 size_t size)
{
	return find(tallies, hash, key, size);
}

static bool add(struct tallies *tallies, struct tally *tally)
{
	if (!sj_vec_reserve(&tallies->list, 1) || !sj_set_add(&tallies->set, tally->hash, tally))
		return false;
	tally->number = (uint32_t)tallies->list.count;
	tallies->list.at[tallies->list.count++] = tally;
	return true;
}

struct tally *tallies_get(struct tallies *tallies, uint64_t hash, const void *key, size_t size)
{
	struct tally *tally = find(tallies, hash, key, size);
	if (tally)
		return tally;
	tally = sj_arena_alloc_aligned(&tallies->arena, sizeof *tally + size + 1);
	if (!tally)
		return NULL;
	*tally = (struct tally){.first = UINT64_MAX, .hash = hash, .size = (uint32_t)size};
	*(char *)mempcpy(tally->key, key, size) = '\0';
	return add(tallies, tally) ? tally : NULL;
}

bool tallies_merge(struct tallies *tallies, const struct tallies *other)
{
	struct tally *const *list = other->list.at;
	for (size_t i = 0; i < other->list.count; i++) {
		if (i + MERGE_LOOKAHEAD < other->list.count) {
			tallies_prefetch(tallies, list[i + MERGE_LOOKAHEAD]->hash);
			tallies_prefetch_key(tallies, list[i + MERGE_LOOKAHEAD / 2]->hash);
		}
		struct tally *from = list[i],
			     *to = find(tallies, from->hash, from->key, from->size);
		if (to) {
			to->first = SJ_MIN(to->first, from->first);
			to->samples += from->samples;
			to->period += from->period;
		} else if (!add(tallies, from)) {
			return false;
		}
	}
	return true;
}
