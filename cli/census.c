#include "cli/census.h"

#include "base/limits.h"

void census_deinit(struct census *census)
{
	sj_strings_deinit(&census->values);
	free(census->entries.at);
}

enum symjet_result census_add(struct census *census, const void *value, size_t size,
			      uint64_t samples)
{
	const struct sj_string *known = sj_strings_find(&census->values, value, size);
	if (known) {
		census->entries.at[known->number].samples += samples;
	} else if (census->entries.count >= SJ_MAX_CENSUS_VALUES) {
		census->uncounted += samples;
	} else {
		SJ_TRY_ALLOC(sj_vec_reserve(&census->entries, 1) &&
			     (known = sj_strings_intern(&census->values, value, size)));
		census->entries.at[census->entries.count++] = (struct census_entry){known, samples};
	}
	return SYMJET_OK;
}

enum symjet_result census_merge(struct census *census, const struct census *other)
{
	census->uncounted += other->uncounted;
	SJ_EACH (entry, &other->entries)
		SJ_TRY(census_add(census, entry->value->text, entry->value->length,
				  entry->samples));
	return SYMJET_OK;
}

static int compare_entries(const void *a, const void *b)
{
	const struct census_entry *left = a, *right = b;
	if (left->samples != right->samples)
		return SJ_ORDER(right->samples, left->samples);
	// The comparison includes the NUL that ends each value.
	int order = memcmp(left->value->text, right->value->text,
			   SJ_MIN(left->value->length, right->value->length) + 1);
	return order ? order : SJ_ORDER(left->value->length, right->value->length);
}

void census_rank(struct census *census)
{
	sj_vec_sort(&census->entries, compare_entries);
}
