// Each worker counts stacks of function numbers, and the counts are merged
// at the end. Workers share only the numbering, and ask for each symbol once.
#include "cli/report.h"

#include <pthread.h>

#include "base/sort.h"
#include "cli/messages.h"
#include "cli/output.h"
#include "cli/report_flame.h"
#include "cli/report_folded.h"
#include "cli/report_pprof.h"
#include "cli/report_top.h"

struct report {
	pthread_mutex_t lock; // guards the profile's three tables, and `key`
	sj_bytes key;
	struct profile profile;
};

struct counter {
	struct report *report;
	struct tallies stacks;
	struct tallies locations; // `first` is the shared number
	SJ_VEC(uint32_t) keys;    // of a chunk's stacks, end to end
	SJ_VEC(uint64_t) hashes;
};

#define KEY_WORDS (sizeof(struct profile_stack) / sizeof(uint32_t))

// Numbers the key made of `head` and then `name`.
static enum symjet_result number(struct report *report, struct tallies *table, const void *head,
				 size_t size, const char *name, uint32_t *out)
{
	sj_bytes *key = &report->key;
	pthread_mutex_lock(&report->lock);
	key->count = 0;
	bool built = sj_bytes_append(key, head, size) && sj_bytes_append(key, name, strlen(name));
	const struct tally *tally =
		built ? tallies_get(table, tally_hash(key->at, key->count), key->at, key->count)
		      : NULL;
	*out = tally ? tally->number : 0;
	pthread_mutex_unlock(&report->lock);
	return tally ? SYMJET_OK : sj_no_memory();
}

// Functions that the format cannot tell apart are one. `by_symbol` holds numbers plus one.
static enum symjet_result number_function(struct worker *worker, struct dso_labels *dso,
					  uint32_t symbol)
{
	struct report *report = ((struct counter *)worker->state)->report;
	const struct options *options = worker->options;
	struct symjet_symbol plain = {.name = ""};
	SJ_TRY(labels_make_room(&worker->labels, dso, symbol, sizeof(uint32_t)));
	if (options->grouping == BY_SYMBOL)
		SJ_TRY(labels_fetch(&worker->labels, dso, symbol, &plain));
	struct profile_file file = {.kind = dso->info.kind};
	if (options->format == PPROF)
		file.build_id = dso->info.build_id;
	uint32_t file_number = 0, function;
	if (options->format != FOLDED)
		SJ_TRY(number(report, &report->profile.files, &file, sizeof file, dso->info.name,
			      &file_number));
	SJ_TRY(number(report, &report->profile.functions, &file_number, sizeof file_number,
		      plain.name, &function));
	((uint32_t *)dso->by_symbol)[symbol] = function + 1;
	return SYMJET_OK;
}

static enum symjet_result number_functions(struct worker *worker, const struct symjet_frame *frames,
					   size_t count, uint32_t *numbers)
{
	for (size_t i = 0; i < count; i++) {
		struct dso_labels *dso;
		uint32_t symbol = frames[i].symbol;
		SJ_TRY(labels_dso(&worker->labels, frames[i].dso, &dso));
		if (SJ_UNLIKELY(symbol >= dso->symbol_limit ||
				!((uint32_t *)dso->by_symbol)[symbol]))
			SJ_TRY(number_function(worker, dso, symbol));
		numbers[i] = ((uint32_t *)dso->by_symbol)[symbol] - 1;
	}
	return SYMJET_OK;
}

// Turns function numbers into location numbers.
static enum symjet_result number_locations(struct worker *worker,
					   const struct symjet_location *offsets, size_t count,
					   uint32_t *numbers)
{
	struct counter *counter = worker->state;
	struct report *report = counter->report;
	for (size_t i = 0; i < count; i++) {
		struct profile_location location = {offsets[i].addr, numbers[i]};
		struct tally *known =
			tallies_get(&counter->locations, tally_hash(&location, sizeof location),
				    &location, sizeof location);
		SJ_TRY_ALLOC(known);
		if (known->first == UINT64_MAX) {
			SJ_TRY(number(report, &report->profile.locations, &location,
				      sizeof location, "", &numbers[i]));
			known->first = numbers[i];
		}
		numbers[i] = (uint32_t)known->first;
	}
	return SYMJET_OK;
}

static struct symjet_sample sample_at(const struct chunk *chunk, size_t index)
{
	return chunk->samples ? chunk->samples[index]
			      : (struct symjet_sample){.number = chunk->first_number + index,
						       .period = 1,
						       .first = (uint32_t)index,
						       .depth = 1};
}

static enum symjet_result make_keys(struct worker *worker, const struct chunk *chunk,
				    size_t samples)
{
	const struct options *options = worker->options;
	struct counter *counter = worker->state;
	SJ_TRY_ALLOC(sj_vec_reserve(&counter->keys, chunk->batch.count + samples * KEY_WORDS) &&
		     sj_vec_reserve(&counter->hashes, samples));
	bool shows_comm = options->format != TOP || options->grouping == BY_COMM;
	for (size_t i = 0; i < samples; i++) {
		struct symjet_sample sample = sample_at(chunk, i);
		struct profile_stack *stack =
			(void *)(counter->keys.at + sample.first + i * KEY_WORDS);
		size_t depth = options->grouping == BY_COMM ? 0 : sample.depth;
		*stack = (struct profile_stack){.event_type = sample.event};
		if (shows_comm)
			memcpy(stack->comm, sample.comm, sizeof stack->comm);
		size_t own = depth ? depth - sample.shared : 0;
		SJ_TRY(number_functions(worker, worker->frames.at + sample.first, own,
					stack->frames));
		if (options->format == PPROF)
			SJ_TRY(number_locations(worker, worker->offsets.at + sample.first, own,
						stack->frames));
		if (own < depth)
			memcpy(stack->frames + own,
			       counter->keys.at + shared_source(chunk->samples, &sample) +
				       (sample.like + 1) * KEY_WORDS,
			       sample.shared * sizeof(uint32_t));
		counter->hashes.at[i] = tally_hash(stack, (KEY_WORDS + depth) * sizeof(uint32_t));
		tallies_prefetch(&counter->stacks, counter->hashes.at[i]);
	}
	return SYMJET_OK;
}

static enum symjet_result work(struct worker *worker, const struct chunk *chunk, sj_bytes *out)
{
	(void)out;
	const struct options *options = worker->options;
	struct counter *counter = worker->state;
	size_t rows = chunk->batch.count, samples = chunk->samples ? chunk->sample_count : rows;
	SJ_TRY_ALLOC(sj_vec_reserve(&worker->frames, rows) &&
		     (options->format != PPROF || sj_vec_reserve(&worker->offsets, rows)));
	if (options->grouping != BY_COMM)
		SJ_TRY(worker_resolve(worker, chunk, worker->frames.at));
	if (options->format == PPROF)
		SJ_TRY(worker_convert(worker, chunk, SYMJET_SPACE_OFFSET, worker->offsets.at));
	SJ_TRY(make_keys(worker, chunk, samples));
	for (size_t i = 0; i < samples; i++) {
		struct symjet_sample sample = sample_at(chunk, i);
		tallies_prefetch_key(&counter->stacks,
				     counter->hashes.at[SJ_MIN(i + 8, samples - 1)]);
		size_t words = KEY_WORDS + (options->grouping == BY_COMM ? 0 : sample.depth);
		struct tally *tally = tallies_get(&counter->stacks, counter->hashes.at[i],
						  counter->keys.at + sample.first + i * KEY_WORDS,
						  words * sizeof(uint32_t));
		SJ_TRY_ALLOC(tally);
		tally->first = SJ_MIN(tally->first, sample.number);
		tally->samples++;
		tally->period += sample.period;
	}
	return SYMJET_OK;
}

static enum symjet_result start(struct job *job)
{
	if (job->options->format == PPROF && output_is_terminal())
		return sj_fail(SYMJET_INVALID,
			       "pprof output is not for a terminal: give -o, or a pipe");
	struct report *report = job->state = calloc(1, sizeof *report);
	SJ_TRY_ALLOC(report);
	pthread_mutex_init(&report->lock, NULL);
	report->profile.options = job->options;
	for (unsigned i = 0; i < job->options->threads; i++) {
		struct counter *counter = job->workers[i].state = sj_zeroed_lines(sizeof *counter);
		SJ_TRY_ALLOC(counter);
		counter->report = report;
	}
	return SYMJET_OK;
}

// Event types count different things, so they are never summed: the first with samples is shown.
static enum symjet_result choose_event_type(struct job *job, const struct tallies *stacks,
					    uint32_t *chosen)
{
	struct profile *profile = &((struct report *)job->state)->profile;
	bool several = false;
	*chosen = stacks->list.count ? stack_of(stacks->list.at[0])->event_type : 0;
	SJ_EACH (tally, &stacks->list) {
		several |= stack_of(*tally)->event_type != *chosen;
		*chosen = SJ_MIN(*chosen, stack_of(*tally)->event_type);
	}
	const struct event_type_labels *event_type;
	if (!job->sources.recording || !stacks->list.count)
		return SYMJET_OK;
	SJ_TRY(worker_event_type(job->workers, *chosen, &event_type));
	profile->event_type = event_type->info.name;
	if (several && !job->options->quiet)
		say("reporting %s, the first of several events with samples; --event picks another",
		    profile->event_type);
	return SYMJET_OK;
}

static enum symjet_result list_stacks(struct profile *profile, const struct tallies *stacks,
				      uint32_t event_type)
{
	SJ_AUTO_FREE uint64_t *firsts = reallocarray(NULL, stacks->list.count + 1, sizeof *firsts);
	SJ_TRY_ALLOC(firsts && sj_vec_reserve(&profile->stacks, stacks->list.count));
	for (size_t i = 0; i < stacks->list.count; i++)
		firsts[i] = stacks->list.at[i]->first;
	SJ_AUTO_FREE uint32_t *order = sj_sorted_order(firsts, stacks->list.count, sizeof *firsts);
	SJ_TRY_ALLOC(order);
	for (size_t i = 0; i < stacks->list.count; i++) {
		const struct tally *tally = stacks->list.at[order[i]];
		if (stack_of(tally)->event_type != event_type)
			continue;
		profile->stacks.at[profile->stacks.count++] = tally;
		profile->samples += tally->samples;
		profile->weight += stack_weight(profile, tally);
	}
	return SYMJET_OK;
}

static enum symjet_result finish(struct job *job)
{
	static enum symjet_result (*const writers[])(const struct profile *) = {
		[TOP] = write_top,
		[FOLDED] = write_folded,
		[PPROF] = write_pprof,
		[SVG] = write_flame_graph};
	struct profile *profile = &((struct report *)job->state)->profile;
	struct tallies *stacks = &((struct counter *)job->workers->state)->stacks;
	for (unsigned i = 1; i < job->options->threads; i++)
		SJ_TRY_ALLOC(
			tallies_merge(stacks, &((struct counter *)job->workers[i].state)->stacks));
	uint32_t event_type;
	SJ_TRY(choose_event_type(job, stacks, &event_type));
	SJ_TRY(list_stacks(profile, stacks, event_type));
	return writers[job->options->format](profile);
}

static void deinit(struct job *job)
{
	struct report *report = job->state;
	if (!report)
		return;
	for (unsigned i = 0; i < job->options->threads && job->workers[i].state; i++) {
		struct counter *counter = job->workers[i].state;
		tallies_deinit(&counter->stacks);
		tallies_deinit(&counter->locations);
		free(counter->keys.at);
		free(counter->hashes.at);
		free(counter);
	}
	tallies_deinit(&report->profile.files);
	tallies_deinit(&report->profile.functions);
	tallies_deinit(&report->profile.locations);
	free(report->profile.stacks.at);
	free(report->key.at);
	free(report);
}

const struct sink report_sink = {
	.style = ESCAPE_TEXT, .work = work, .start = start, .finish = finish, .deinit = deinit};
