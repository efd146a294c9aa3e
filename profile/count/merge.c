// Each record of the other profile is numbered anew, after those that it refers to.
#include "profile/count/merge.h"

typedef SJ_VEC(uint32_t) numbers;

struct merge {
	struct sj_dictionary *to;
	const struct sj_dictionary *from;
	bool is_baseline;
	size_t source_shift;
	// By the numbers in `from`.
	numbers texts, files, functions, maps, frames, events, origins;
	numbers key;
};

static void merge_deinit(struct merge *merge)
{
	numbers *all[] = {&merge->texts,  &merge->files,  &merge->functions, &merge->maps,
			  &merge->frames, &merge->events, &merge->origins,   &merge->key};
	for (size_t i = 0; i < SJ_COUNT(all); i++)
		free(all[i]->at);
}

// Samples of no recording stay in source 0.
static uint64_t moved_order(const struct merge *merge, uint64_t order)
{
	return order >> SJ_ORDER_BITS ? sj_order_of(merge->source_shift, order) : order;
}

static enum symjet_result copy_text(struct merge *merge, size_t index, uint32_t *number)
{
	return sj_number_text(&merge->to->texts, sj_text_at(merge->from, index), number);
}

static enum symjet_result copy_file(struct merge *merge, size_t index, uint32_t *number)
{
	struct sj_profile_file file = *sj_file_at(merge->from, index);
	file.name = merge->texts.at[file.name];
	file.build_id = merge->texts.at[file.build_id];
	file.is_baseline = merge->is_baseline;
	return sj_number_record(&merge->to->files, &file, number);
}

static enum symjet_result copy_function(struct merge *merge, size_t index, uint32_t *number)
{
	struct sj_profile_function function = *sj_function_at(merge->from, index);
	function.file = merge->files.at[function.file];
	function.mangled = merge->texts.at[function.mangled];
	function.name = merge->texts.at[function.name];
	return sj_number_record(&merge->to->functions, &function, number);
}

static enum symjet_result copy_map(struct merge *merge, size_t index, uint32_t *number)
{
	struct sj_profile_map map =
		*(const struct sj_profile_map *)sj_record_at(&merge->from->maps, index);
	map.file = merge->files.at[map.file];
	return sj_number_map(merge->to, &map, merge->from->map_starts.at[index], number);
}

static enum symjet_result copy_frame(struct merge *merge, size_t index, uint32_t *number)
{
	struct sj_profile_frame frame = *sj_frame_at(merge->from, index);
	frame.map = merge->maps.at[frame.map];
	frame.function = merge->functions.at[frame.function];
	frame.outer = merge->frames.at[frame.outer];
	frame.source = merge->texts.at[frame.source];
	return sj_number_record(&merge->to->frames, &frame, number);
}

static enum symjet_result copy_event(struct merge *merge, size_t index, uint32_t *number)
{
	struct sj_profile_event event =
		*(const struct sj_profile_event *)sj_record_at(&merge->from->events, index);
	struct sj_event_facts facts = merge->from->event_facts.at[index];
	event.name = merge->texts.at[event.name];
	facts.order = moved_order(merge, facts.order);
	return sj_number_event(merge->to, &event, facts, number);
}

static enum symjet_result copy_origin(struct merge *merge, size_t index, uint32_t *number)
{
	struct sj_profile_origin origin = *sj_origin_at(merge->from, index);
	origin.event = merge->events.at[origin.event];
	origin.comm = merge->texts.at[origin.comm];
	origin.is_baseline = merge->is_baseline;
	return sj_number_record(&merge->to->origins, &origin, number);
}

static enum symjet_result copy_all(struct merge *merge, const struct sj_strings *records,
				   enum symjet_result (*copy)(struct merge *, size_t, uint32_t *),
				   numbers *out)
{
	SJ_TRY_ALLOC(sj_vec_reserve(out, records->list.count));
	out->at[0] = 0;
	for (size_t i = 1; i < records->list.count; i++)
		SJ_TRY(copy(merge, i, &out->at[i]));
	return SYMJET_OK;
}

static enum symjet_result copy_dictionary(struct merge *merge)
{
	const struct sj_dictionary *from = merge->from;
	SJ_TRY(copy_all(merge, &from->texts, copy_text, &merge->texts));
	SJ_TRY(copy_all(merge, &from->files, copy_file, &merge->files));
	SJ_TRY(copy_all(merge, &from->functions, copy_function, &merge->functions));
	SJ_TRY(copy_all(merge, &from->maps, copy_map, &merge->maps));
	SJ_TRY(copy_all(merge, &from->frames, copy_frame, &merge->frames));
	SJ_TRY(copy_all(merge, &from->events, copy_event, &merge->events));
	SJ_TRY(copy_all(merge, &from->origins, copy_origin, &merge->origins));
	// A stack may have the zeroed origin.
	return copy_origin(merge, 0, merge->origins.at);
}

static enum symjet_result copy_stacks(struct merge *merge, const struct sj_stack_table *from,
				      struct sj_stack_table *to)
{
	SJ_EACH (stack, &from->list) {
		const uint32_t *old = (*stack)->key;
		SJ_TRY_ALLOC(sj_vec_reserve(&merge->key, sj_key_size(old) / sizeof *old));
		uint32_t *key = merge->key.at;
		key[SJ_KEY_ORIGIN] = merge->origins.at[old[SJ_KEY_ORIGIN]];
		key[SJ_KEY_DEPTH] = old[SJ_KEY_DEPTH];
		for (size_t i = SJ_KEY_FRAMES; i < SJ_KEY_FRAMES + old[SJ_KEY_DEPTH]; i++)
			key[i] = merge->frames.at[old[i]];
		uint32_t event = sj_origin_at(merge->to, key[SJ_KEY_ORIGIN])->event;
		SJ_TRY_ALLOC(sj_stack_table_know_event(to, event));
		struct sj_stack *sum = sj_stack_table_get(to, sj_key_hash(key), key);
		SJ_TRY_ALLOC(sum);
		sj_stack_table_count(to, sum, event, moved_order(merge, (*stack)->first),
				     (*stack)->weights);
	}
	return SYMJET_OK;
}

enum symjet_result sj_profile_merge(struct symjet_profile *profile,
				    const struct symjet_profile *other, bool is_baseline)
{
	if (profile == other || profile->details != other->details)
		return sj_fail(
			SYMJET_INVALID,
			"profiles are merged or compared only if they are two, with the same "
			"details");
	SJ_TRY(sj_profile_check_idle(profile));
	SJ_TRY(sj_profile_check_idle(other));
	SJ_LOCKED(&profile->lock);
	SJ_AUTO(merge_deinit)
	struct merge merge = {&profile->dictionary, &other->dictionary, is_baseline,
			      .source_shift = profile->sources.count - 1};
	sj_source_widen(profile->sources.at, other->sources.at->first_time,
			other->sources.at->last_time);
	for (size_t i = 1; i < other->sources.count; i++)
		SJ_TRY(sj_profile_add_source(profile, other->sources.at[i]));
	SJ_TRY(copy_dictionary(&merge));
	struct sj_profile_table *own;
	SJ_TRY(sj_profile_take_table(profile, is_baseline, &own));
	own->is_taken = false; // no one else can take it while the lock is held
	SJ_EACH (table, &other->tables)
		SJ_TRY(copy_stacks(&merge, &(*table)->stacks, &own->stacks));
	return SYMJET_OK;
}

enum symjet_result symjet_profile_merge(struct symjet_profile *profile,
					const struct symjet_profile *other)
{
	return sj_profile_merge(profile, other, false);
}
