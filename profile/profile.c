#include "profile/profile.h"

#include "base/limits.h"

static uint32_t with_implied(uint32_t details)
{
	if (details & SYMJET_DETAIL_LINES)
		details |= SYMJET_DETAIL_INLINES;
	if (details & (SYMJET_DETAIL_UNNAMED | SYMJET_DETAIL_INLINES | SYMJET_DETAIL_ADDRESSES))
		details |= SYMJET_DETAIL_SYMBOLS;
	return details & SYMJET_DETAIL_SYMBOLS ? details | SYMJET_DETAIL_DSOS : details;
}

enum symjet_result symjet_profile_create(uint32_t details, struct symjet_profile **out)
{
	if (details & ~(uint32_t)SYMJET_ALL_DETAILS)
		return sj_fail(SYMJET_INVALID, "an unknown detail for a profile");
	SJ_AUTO(sj_profile_destroy_at) struct symjet_profile *profile = calloc(1, sizeof *profile);
	SJ_TRY_ALLOC(profile);
	pthread_mutex_init(&profile->lock, NULL);
	profile->details = with_implied(details);
	SJ_TRY(sj_dictionary_init(&profile->dictionary));
	SJ_TRY(sj_profile_add_source(profile, (struct sj_profile_source){0}));
	*out = SJ_TAKE(profile);
	return SYMJET_OK;
}

void symjet_profile_destroy(struct symjet_profile *profile)
{
	if (!profile)
		return;
	SJ_EACH (table, &profile->tables) {
		sj_stack_table_deinit(&(*table)->stacks);
		free(*table);
	}
	free(profile->tables.at);
	free(profile->sources.at);
	sj_dictionary_deinit(&profile->dictionary);
	free(profile);
}

enum symjet_result sj_profile_take_table(struct symjet_profile *profile, bool is_baseline,
					 struct sj_profile_table **table)
{
	size_t number = 0;
	while (number < profile->tables.count &&
	       (profile->tables.at[number]->is_taken ||
		profile->tables.at[number]->is_baseline != is_baseline))
		number++;
	if (number == profile->tables.count) {
		SJ_TRY_ALLOC(sj_vec_reserve(&profile->tables, 1) &&
			     (profile->tables.at[number] = sj_zeroed_lines(sizeof **table)));
		profile->tables.count++;
	}
	*table = profile->tables.at[number];
	(*table)->is_taken = true;
	(*table)->is_baseline = is_baseline;
	return SYMJET_OK;
}

enum symjet_result sj_profile_add_source(struct symjet_profile *profile,
					 struct sj_profile_source source)
{
	if (profile->sources.count > SJ_MAX_PROFILE_RECORDINGS)
		return sj_fail(SYMJET_TOO_LARGE, "a profile takes at most %d recordings",
			       SJ_MAX_PROFILE_RECORDINGS);
	SJ_TRY_ALLOC(sj_vec_push(&profile->sources, source));
	return SYMJET_OK;
}

enum symjet_result sj_profile_check_idle(const struct symjet_profile *profile)
{
	SJ_LOCKED((pthread_mutex_t *)&profile->lock);
	SJ_EACH (table, &profile->tables)
		if ((*table)->is_taken)
			return sj_fail(SYMJET_INVALID,
				       "a profile is merged or written only once its counters are "
				       "destroyed");
	return SYMJET_OK;
}
