#include "profile/dictionary.h"

enum symjet_result sj_dictionary_init(struct sj_dictionary *dictionary)
{
	uint32_t none;
	SJ_TRY(sj_number_text(&dictionary->texts, "", &none));
	SJ_TRY(sj_number_record(&dictionary->files, &(struct sj_profile_file){0}, &none));
	SJ_TRY(sj_number_record(&dictionary->functions, &(struct sj_profile_function){0}, &none));
	SJ_TRY(sj_number_record(&dictionary->frames, &(struct sj_profile_frame){0}, &none));
	SJ_TRY(sj_number_record(&dictionary->origins, &(struct sj_profile_origin){0}, &none));
	SJ_TRY(sj_number_map(dictionary, &(struct sj_profile_map){0}, 0, &none));
	// Samples without a recording have the zeroed event, which is ordered last.
	return sj_number_event(dictionary, &(struct sj_profile_event){0},
			       (struct sj_event_facts){.order = UINT64_MAX}, &none);
}

void sj_dictionary_deinit(struct sj_dictionary *dictionary)
{
	sj_strings_deinit(&dictionary->texts);
	sj_strings_deinit(&dictionary->files);
	sj_strings_deinit(&dictionary->functions);
	sj_strings_deinit(&dictionary->maps);
	sj_strings_deinit(&dictionary->frames);
	sj_strings_deinit(&dictionary->events);
	sj_strings_deinit(&dictionary->origins);
	free(dictionary->map_starts.at);
	free(dictionary->event_facts.at);
}

enum symjet_result sj_number_map(struct sj_dictionary *dictionary, const struct sj_profile_map *map,
				 uint64_t start, uint32_t *number)
{
	SJ_TRY_ALLOC(sj_vec_reserve(&dictionary->map_starts, 1));
	SJ_TRY(sj_number_record(&dictionary->maps, map, number));
	uint64_t *lowest = &dictionary->map_starts.at[*number];
	if (*number == dictionary->map_starts.count || start < *lowest)
		*lowest = start;
	dictionary->map_starts.count = dictionary->maps.list.count;
	return SYMJET_OK;
}

enum symjet_result sj_number_event(struct sj_dictionary *dictionary,
				   const struct sj_profile_event *event,
				   struct sj_event_facts facts, uint32_t *number)
{
	SJ_TRY_ALLOC(sj_vec_reserve(&dictionary->event_facts, 1));
	SJ_TRY(sj_number_record(&dictionary->events, event, number));
	struct sj_event_facts *known = &dictionary->event_facts.at[*number];
	if (*number == dictionary->event_facts.count || facts.order < known->order)
		*known = facts;
	dictionary->event_facts.count = dictionary->events.list.count;
	return SYMJET_OK;
}
