// A counter interns a batch's rows, names those that are new, and counts each sample under the
// frames of its rows.
#include "engine/resolve/lookup.h"
#include "profile/count/translator.h"

enum {
	LOOKAHEAD = 8,
	KNOWN_THREADS = 256,
};

// What a sample says of its origin. Fields that the profile does not keep are 0.
struct thread {
	char comm[16];
	uint32_t event, pid, tid;
};

struct known_thread {
	struct thread thread;
	uint32_t origin, event; // in the dictionary
	bool is_filled;
};

struct made_key {
	size_t at; // in `keys`
	uint64_t hash;
	uint32_t event;
};

struct symjet_counter {
	struct symjet_profile *profile;
	struct symjet_recording *recording;
	size_t source;
	struct sj_profile_source times; // the span of this counter's samples
	struct sj_profile_table *table;
	struct symjet_interner *interner; // NULL if nothing is resolved
	bool must_restart;                // after a failure, which leaves gaps in `frames`
	struct sj_translator translator;
	SJ_VEC(uint32_t) frames;      // by the interner's numbers
	SJ_VEC(uint32_t) keys;        // of a batch's stacks, end to end
	SJ_VEC(struct made_key) made; // by sample
	struct sj_map events;         // from the recording's numbers to the dictionary's, plus one
	struct known_thread threads[KNOWN_THREADS];
};

static enum symjet_result join(struct symjet_counter *counter)
{
	struct symjet_profile *profile = counter->profile;
	SJ_LOCKED(&profile->lock);
	size_t source = counter->recording ? profile->sources.count - 1 : 0;
	while (source && profile->sources.at[source].recording != counter->recording)
		source--;
	if (counter->recording && !source) {
		source = profile->sources.count;
		SJ_TRY(sj_profile_add_source(profile, (struct sj_profile_source){0}));
	}
	SJ_TRY(sj_profile_take_table(profile, false, &counter->table));
	counter->source = source;
	profile->sources.at[source].recording = counter->recording;
	profile->sources.at[source].counters++;
	return SYMJET_OK;
}

static void leave(struct symjet_counter *counter)
{
	struct symjet_recording_info info = {.size = sizeof info};
	if (counter->recording)
		symjet_recording_info(counter->recording, &info);
	SJ_LOCKED(&counter->profile->lock);
	struct sj_profile_source *source = &counter->profile->sources.at[counter->source];
	sj_source_widen(source, counter->times.first_time, counter->times.last_time);
	source->clock_origin = info.clock_origin;
	if (!--source->counters)
		source->recording = NULL;
	counter->table->is_taken = false;
}

enum symjet_result symjet_counter_create(struct symjet_profile *profile,
					 struct symjet_engine *engine,
					 struct symjet_recording *recording,
					 struct symjet_counter **out)
{
	struct symjet_counter *counter = sj_zeroed_lines(sizeof *counter);
	SJ_TRY_ALLOC(counter);
	counter->profile = counter->translator.profile = profile;
	counter->translator.engine = engine;
	counter->recording = recording;
	enum symjet_result result = profile->details & SYMJET_DETAIL_DSOS
					    ? symjet_interner_create(engine, &counter->interner)
					    : SYMJET_OK;
	result = result ? result : join(counter);
	if (result != SYMJET_OK)
		symjet_counter_destroy(counter);
	else
		*out = counter;
	return result;
}

void symjet_counter_destroy(struct symjet_counter *counter)
{
	if (!counter)
		return;
	if (counter->table)
		leave(counter);
	symjet_interner_destroy(counter->interner);
	sj_translator_deinit(&counter->translator);
	free(counter->frames.at);
	free(counter->keys.at);
	free(counter->made.at);
	sj_map_deinit(&counter->events);
	free(counter);
}

static enum symjet_result number_event(struct symjet_counter *counter, uint32_t event,
				       uint32_t *number)
{
	uint32_t known = (uint32_t)sj_map_get(&counter->events, event); // its number plus one
	*number = known ? known - 1 : 0;
	if (known || !counter->recording)
		return SYMJET_OK;
	struct symjet_event_type type = {.size = sizeof type}, earlier = type;
	struct sj_profile_event record = {0};
	SJ_TRY(symjet_recording_event(counter->recording, event, &type));
	for (uint32_t i = 0; i < event; i++) {
		SJ_TRY(symjet_recording_event(counter->recording, i, &earlier));
		record.namesakes += !strcmp(earlier.name, type.name);
	}
	struct sj_dictionary *dictionary = &counter->profile->dictionary;
	SJ_LOCKED(&counter->profile->lock);
	SJ_TRY(sj_number_text(&dictionary->texts, type.name, &record.name));
	SJ_TRY(sj_number_event(
		dictionary, &record,
		(struct sj_event_facts){sj_order_of(counter->source, event), type.period}, number));
	SJ_TRY_ALLOC(sj_map_set(&counter->events, event, *number + 1));
	return SYMJET_OK;
}

static enum symjet_result learn_thread(struct symjet_counter *counter, const struct thread *thread,
				       struct known_thread *known)
{
	struct sj_dictionary *dictionary = &counter->profile->dictionary;
	struct sj_profile_origin origin = {.pid = thread->pid, .tid = thread->tid};
	SJ_TRY(number_event(counter, thread->event, &origin.event));
	SJ_TRY_ALLOC(sj_stack_table_know_event(&counter->table->stacks, origin.event));
	SJ_LOCKED(&counter->profile->lock);
	SJ_TRY(sj_number_bytes(&dictionary->texts, thread->comm,
			       strnlen(thread->comm, sizeof thread->comm), &origin.comm));
	SJ_TRY(sj_number_record(&dictionary->origins, &origin, &known->origin));
	*known = (struct known_thread){*thread, known->origin, origin.event, true};
	return SYMJET_OK;
}

static inline enum symjet_result find_thread(struct symjet_counter *counter,
					     const struct symjet_sample *sample,
					     const struct known_thread **found)
{
	const uint32_t details = counter->profile->details;
	struct thread thread = {.event = counter->recording ? sample->event : 0,
				.pid = details & SYMJET_DETAIL_PIDS ? sample->pid : 0,
				.tid = details & SYMJET_DETAIL_TIDS ? sample->tid : 0};
	if (details & SYMJET_DETAIL_COMMS)
		memcpy(thread.comm, sample->comm, sizeof thread.comm);
	// The odd factor spreads one thread's events over slots that nearby tids do not take.
	struct known_thread *known =
		&counter->threads[((sample->tid ? sample->tid : sample->pid) + 61 * thread.event) %
				  KNOWN_THREADS];
	*found = known;
	return known->is_filled && !memcmp(&known->thread, &thread, sizeof thread)
		       ? SYMJET_OK
		       : learn_thread(counter, &thread, known);
}

// Appends a sample's key to those before it. `numbers` is NULL if nothing is resolved.
static inline enum symjet_result make_key(struct symjet_counter *counter,
					  const struct symjet_sample *sample,
					  const uint32_t *numbers, struct made_key *made)
{
	const struct known_thread *known;
	const uint32_t depth = numbers ? sample->depth : 0, *const frames = counter->frames.at;
	SJ_TRY(find_thread(counter, sample, &known));
	SJ_TRY_ALLOC(sj_vec_reserve(&counter->keys, SJ_KEY_FRAMES + (size_t)depth + 1));
	uint32_t *const key = counter->keys.at + counter->keys.count;
	key[SJ_KEY_ORIGIN] = known->origin;
	key[SJ_KEY_DEPTH] = depth;
	for (size_t i = 0, first = sample->first; i < depth; i++)
		key[SJ_KEY_FRAMES + i] = frames[numbers[first + i]];
	if (SJ_UNLIKELY(numbers && !depth))
		SJ_TRY(sj_translator_unknown(&counter->translator,
					     &key[SJ_KEY_FRAMES + key[SJ_KEY_DEPTH]++]));
	*made = (struct made_key){.at = counter->keys.count, .event = known->event};
	counter->keys.count += SJ_KEY_FRAMES + key[SJ_KEY_DEPTH];
	return SYMJET_OK;
}

static inline const struct symjet_sample *sample_at(const struct symjet_samples *samples,
						    size_t index, struct symjet_sample *lone)
{
	if (samples->at)
		return &samples->at[index];
	const struct symjet_batch *batch = &samples->batch;
	lone->number = samples->first_number + index;
	lone->pid = batch->pids ? batch->pids[index] : batch->pid;
	lone->time = batch->times ? batch->times[index] : batch->time;
	lone->first = (uint32_t)index;
	return lone;
}

// In three passes, so that the cache misses of many samples overlap.
static enum symjet_result count_samples(struct symjet_counter *counter,
					const struct symjet_samples *samples,
					const uint32_t *numbers)
{
	struct sj_stack_table *table = &counter->table->stacks;
	const size_t count = samples->at ? samples->count : samples->batch.count;
	struct symjet_sample lone = {.period = 1, .depth = 1};
	SJ_TRY_ALLOC(sj_vec_reserve(&counter->made, count));
	struct made_key *const made = counter->made.at;
	counter->keys.count = 0;
	for (size_t i = 0; i < count; i++)
		SJ_TRY(make_key(counter, sample_at(samples, i, &lone), numbers, &made[i]));
	for (size_t i = 0; i < count; i++) {
		made[i].hash = sj_key_hash(counter->keys.at + made[i].at);
		sj_stack_table_prefetch(table, made[i].hash);
	}
	for (size_t i = 0; i < count; i++) {
		const struct symjet_sample *sample = sample_at(samples, i, &lone);
		sj_stack_table_prefetch_key(table, made[SJ_MIN(i + LOOKAHEAD, count - 1)].hash);
		struct sj_stack *stack =
			sj_stack_table_get(table, made[i].hash, counter->keys.at + made[i].at);
		SJ_TRY_ALLOC(stack);
		sj_stack_table_count(table, stack, made[i].event,
				     sj_order_of(counter->source, sample->number),
				     (struct sj_weights){1, sample->period});
		// A sample in which perf has summed off-CPU waits has a time near 2^64.
		if (sample->time <= INT64_MAX)
			sj_source_widen(&counter->times, sample->time, sample->time);
	}
	return SYMJET_OK;
}

static enum symjet_result name_rows(struct symjet_counter *counter,
				    const struct symjet_samples *samples, uint32_t options,
				    const struct symjet_interned **out)
{
	options |= (counter->must_restart ? SYMJET_INTERN_AFRESH : 0) |
		   (counter->profile->details & SYMJET_DETAIL_INLINES ? SYMJET_INTERN_LINES : 0);
	counter->must_restart = true;
	SJ_TRY(symjet_intern(counter->interner, samples, options, out));
	const struct symjet_interned *interned = *out;
	counter->frames.count = interned->first_new;
	SJ_TRY_ALLOC(sj_vec_reserve(&counter->frames, interned->new_count));
	SJ_TRY(sj_translator_run(&counter->translator, &samples->batch, interned,
				 counter->frames.at + interned->first_new));
	counter->must_restart = false;
	return SYMJET_OK;
}

enum symjet_result symjet_counter_add(struct symjet_counter *counter,
				      const struct symjet_samples *given,
				      const struct symjet_interned **out)
{
	struct symjet_samples samples = *given;
	const struct symjet_interned *interned = NULL;
	SJ_TRY(sj_batch_copy(&samples.batch, &given->batch));
	samples.batch.size = sizeof samples.batch;
	if (counter->interner)
		SJ_TRY(name_rows(counter, &samples, out ? SYMJET_INTERN_MISSES : 0, &interned));
	SJ_TRY(count_samples(counter, &samples, interned ? interned->numbers : NULL));
	if (out)
		*out = interned;
	return SYMJET_OK;
}
