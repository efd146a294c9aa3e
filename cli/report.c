// Each worker counts stacks of function numbers, and the counts are merged
// at the end. Workers share only the numbering.
#include "cli/report.h"

#include "base/sort.h"
#include "cli/messages.h"
#include "cli/numbering.h"
#include "cli/output.h"
#include "cli/report_flame.h"
#include "cli/report_folded.h"
#include "cli/report_pprof.h"
#include "cli/report_top.h"

struct report {
	struct numbering numbering;
	struct profile profile;
};

struct made_key {
	size_t end; // in `keys`
	uint64_t hash;
};

struct counter {
	struct known_numbers known;
	struct tallies stacks;
	SJ_VEC(uint32_t) keys;        // of a chunk's stacks, end to end
	SJ_VEC(struct made_key) made; // by sample
};

#define KEY_WORDS (sizeof(struct profile_stack) / sizeof(uint32_t))

static struct symjet_sample sample_at(const struct chunk *chunk, size_t index)
{
	return chunk->samples ? chunk->samples[index]
			      : (struct symjet_sample){.number = chunk->first_number + index,
						       .period = 1,
						       .first = (uint32_t)index,
						       .depth = 1};
}

// Appends the key of sample `index` to those before it.
static enum symjet_result make_key(struct worker *worker, const struct chunk *chunk, size_t index)
{
	const struct options *options = worker->options;
	struct counter *counter = worker->state;
	struct symjet_sample sample = sample_at(chunk, index);
	SJ_TRY_ALLOC(
		sj_vec_reserve(&counter->keys, KEY_WORDS + sample.depth * most_numbers(options)));
	struct profile_stack *stack = (void *)(counter->keys.at + counter->keys.count);
	*stack = (struct profile_stack){.event_type = sample.event};
	if (options->format != TOP || options->grouping == BY_COMM)
		memcpy(stack->comm, sample.comm, sizeof stack->comm);
	uint32_t *end = stack->frames;
	if (options->grouping != BY_COMM) {
		size_t own = sample.depth - sample.shared,
		       shared = count_numbers(worker, sample.first + own, sample.shared);
		SJ_TRY(number_rows(&counter->known, worker, sample.first, own, &end));
		if (shared)
			end = mempcpy(end,
				      counter->keys.at + counter->made.at[sample.like].end - shared,
				      shared * sizeof *end);
	}
	counter->keys.count = (size_t)(end - counter->keys.at);
	counter->made.at[index] = (struct made_key){
		counter->keys.count, tally_hash(stack, (size_t)((char *)end - (char *)stack))};
	tallies_prefetch(&counter->stacks, counter->made.at[index].hash);
	return SYMJET_OK;
}

static enum symjet_result work(struct worker *worker, const struct chunk *chunk, sj_bytes *out)
{
	(void)out;
	const struct options *options = worker->options;
	struct counter *counter = worker->state;
	size_t rows = chunk->batch.count, samples = chunk->samples ? chunk->sample_count : rows;
	SJ_TRY_ALLOC(sj_vec_reserve(&worker->frames, rows) &&
		     sj_vec_reserve(&counter->made, samples) &&
		     (options->format != PPROF || sj_vec_reserve(&worker->offsets, rows)));
	if (options->inlines)
		SJ_TRY(worker_resolve_lines(worker, chunk));
	else if (options->grouping != BY_COMM)
		SJ_TRY(worker_resolve(worker, chunk, worker->frames.at));
	if (options->format == PPROF)
		SJ_TRY(worker_convert(worker, chunk, SYMJET_SPACE_OFFSET, worker->offsets.at));
	counter->keys.count = 0;
	for (size_t i = 0; i < samples; i++)
		SJ_TRY(make_key(worker, chunk, i));
	const struct made_key *made = counter->made.at;
	for (size_t i = 0, start = 0; i < samples; start = made[i++].end) {
		struct symjet_sample sample = sample_at(chunk, i);
		tallies_prefetch_key(&counter->stacks, made[SJ_MIN(i + 8, samples - 1)].hash);
		struct tally *tally =
			tallies_get(&counter->stacks, made[i].hash, counter->keys.at + start,
				    (made[i].end - start) * sizeof(uint32_t));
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
	pthread_mutex_init(&report->numbering.lock, NULL);
	report->numbering.profile = &report->profile;
	report->profile.options = job->options;
	for (unsigned i = 0; i < job->options->threads; i++) {
		struct counter *counter = job->workers[i].state = sj_zeroed_lines(sizeof *counter);
		SJ_TRY_ALLOC(counter);
		counter->known.shared = &report->numbering;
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
		known_numbers_deinit(&counter->known);
		free(counter->keys.at);
		free(counter->made.at);
		free(counter);
	}
	tallies_deinit(&report->profile.files);
	tallies_deinit(&report->profile.functions);
	tallies_deinit(&report->profile.locations);
	free(report->profile.stacks.at);
	free(report);
}

const struct sink report_sink = {
	.style = SJ_ESCAPE_TEXT, .work = work, .start = start, .finish = finish, .deinit = deinit};
