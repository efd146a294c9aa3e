#include "cli/unmatched.h"

#include <inttypes.h>

#include "base/digits.h"
#include "cli/messages.h"
#include "cli/output.h"

enum {
	MAX_COUNTED = 16384, // values of one kind, since the input may be endless
	MAX_SHOWN = 10,
};

void unmatched_deinit(struct unmatched *unmatched)
{
	tallies_deinit(&unmatched->comms);
	tallies_deinit(&unmatched->pids);
	tallies_deinit(&unmatched->event_types);
}

static enum symjet_result count(struct tallies *values, const char *text, size_t length)
{
	uint64_t hash = tally_hash(text, length);
	if (values->list.count >= MAX_COUNTED && !tallies_find(values, hash, text, length))
		return SYMJET_OK;
	struct tally *tally = tallies_get(values, hash, text, length);
	SJ_TRY_ALLOC(tally);
	tally->samples++;
	return SYMJET_OK;
}

static void widen_times(struct unmatched *unmatched, uint64_t first, uint64_t last)
{
	unmatched->first_time = unmatched->samples ? SJ_MIN(unmatched->first_time, first) : first;
	unmatched->last_time = SJ_MAX(unmatched->last_time, last);
}

enum symjet_result unmatched_add(struct unmatched *unmatched, struct worker *worker,
				 const struct symjet_sample *sample)
{
	const struct options *options = worker->options;
	widen_times(unmatched, sample->time, sample->time);
	unmatched->samples++;
	if (options->comms.count)
		SJ_TRY(count(&unmatched->comms, sample->comm, strlen(sample->comm)));
	if (options->pids.count) {
		char pid[32 + DIGITS_SLACK];
		SJ_TRY(count(&unmatched->pids, pid,
			     (size_t)(put_decimal(pid, sample->pid, 1, ' ') - pid)));
	}
	if (!options->event_type)
		return SYMJET_OK;
	const struct event_type_labels *type;
	SJ_TRY(worker_event_type(worker, sample->event, &type));
	return count(&unmatched->event_types, type->info.name, strlen(type->info.name));
}

enum symjet_result unmatched_merge(struct unmatched *unmatched, const struct unmatched *other)
{
	if (other->samples)
		widen_times(unmatched, other->first_time, other->last_time);
	unmatched->samples += other->samples;
	SJ_TRY_ALLOC(tallies_merge(&unmatched->comms, &other->comms) &&
		     tallies_merge(&unmatched->pids, &other->pids) &&
		     tallies_merge(&unmatched->event_types, &other->event_types));
	return SYMJET_OK;
}

static int compare_tallies(const void *a, const void *b)
{
	const struct tally *left = *(struct tally *const *)a, *right = *(struct tally *const *)b;
	return left->samples != right->samples ? SJ_ORDER(right->samples, left->samples)
					       : strcmp(left->key, right->key);
}

static enum symjet_result say_values(const char *option, const struct tallies *values)
{
	SJ_AUTO_VEC(struct tally *) sorted = {0};
	SJ_AUTO_FREE sj_bytes text = {0};
	SJ_EACH (tally, &values->list)
		SJ_TRY_ALLOC(sj_vec_push(&sorted, *tally));
	sj_vec_sort(&sorted, compare_tallies);
	for (size_t i = 0; i < SJ_MIN(sorted.count, MAX_SHOWN); i++)
		SJ_TRY_ALLOC(sj_append_format(&text, "%s%s (%" PRIu64 ")", i ? ", " : "",
					      sorted.at[i]->key, sorted.at[i]->samples));
	if (text.count)
		say("  %s: %.*s%s", option, (int)text.count, text.at,
		    sorted.count > MAX_SHOWN ? ", and more" : "");
	return SYMJET_OK;
}

enum symjet_result unmatched_say(const struct unmatched *unmatched, const struct options *options)
{
	const uint64_t second = 1000000000;
	if (!unmatched->samples)
		return SYMJET_OK;
	say("the filters match none of the %" PRIu64 " samples, which have:", unmatched->samples);
	SJ_TRY(say_values("--comm", &unmatched->comms));
	SJ_TRY(say_values("--pid", &unmatched->pids));
	SJ_TRY(say_values("--event", &unmatched->event_types));
	if (options->first_time || options->last_time != UINT64_MAX)
		say("  --time: %" PRIu64 ".%09" PRIu64 ",%" PRIu64 ".%09" PRIu64,
		    unmatched->first_time / second, unmatched->first_time % second,
		    unmatched->last_time / second, unmatched->last_time % second);
	return SYMJET_OK;
}
