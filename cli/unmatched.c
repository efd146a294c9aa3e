#include "cli/unmatched.h"

#include <inttypes.h>

#include "base/digits.h"
#include "cli/messages.h"
#include "cli/output.h"

enum {
	MAX_SHOWN = 10
};

void unmatched_deinit(struct unmatched *unmatched)
{
	census_deinit(&unmatched->comms);
	census_deinit(&unmatched->pids);
	census_deinit(&unmatched->tids);
	census_deinit(&unmatched->event_types);
}

static enum symjet_result count_text(struct census *values, const char *text)
{
	return census_add(values, text, strlen(text), 1);
}

static enum symjet_result count_number(struct census *values, uint32_t number)
{
	char text[32 + DIGITS_SLACK];
	return census_add(values, text, (size_t)(put_decimal(text, number, 1, ' ') - text), 1);
}

enum symjet_result unmatched_add(struct unmatched *unmatched, struct worker *worker,
				 const struct symjet_sample *sample)
{
	const struct options *options = worker->options;
	time_span_add(&unmatched->times, sample->time);
	unmatched->samples++;
	if (options->comms.count)
		SJ_TRY(count_text(&unmatched->comms, sample->comm));
	if (options->pids.count)
		SJ_TRY(count_number(&unmatched->pids, sample->pid));
	if (options->tids.count)
		SJ_TRY(count_number(&unmatched->tids, sample->tid));
	if (!options->event_type)
		return SYMJET_OK;
	const struct event_type_labels *type;
	SJ_TRY(worker_event_type(worker, sample->event, &type));
	return count_text(&unmatched->event_types, type->info.name);
}

enum symjet_result unmatched_merge(struct unmatched *unmatched, const struct unmatched *other)
{
	time_span_add(&unmatched->times, other->times.first);
	time_span_add(&unmatched->times, other->times.last);
	unmatched->samples += other->samples;
	SJ_TRY(census_merge(&unmatched->comms, &other->comms));
	SJ_TRY(census_merge(&unmatched->pids, &other->pids));
	SJ_TRY(census_merge(&unmatched->tids, &other->tids));
	return census_merge(&unmatched->event_types, &other->event_types);
}

static enum symjet_result say_values(const char *option, struct census *values)
{
	SJ_AUTO_FREE sj_bytes text = {0};
	census_rank(values);
	for (size_t i = 0; i < SJ_MIN(values->entries.count, MAX_SHOWN); i++)
		SJ_TRY_ALLOC(sj_append_format(&text, "%s%s (%" PRIu64 ")", i ? ", " : "",
					      values->entries.at[i].value->text,
					      values->entries.at[i].samples));
	if (text.count)
		say("  %s: %.*s%s", option, (int)text.count, text.at,
		    values->entries.count > MAX_SHOWN ? ", and more" : "");
	return SYMJET_OK;
}

enum symjet_result unmatched_say(struct unmatched *unmatched, const struct options *options)
{
	char text[TIME_SPAN_TEXT];
	if (!unmatched->samples)
		return SYMJET_OK;
	say("the filters match none of the %" PRIu64 " samples, which have:", unmatched->samples);
	SJ_TRY(say_values("--comm", &unmatched->comms));
	SJ_TRY(say_values("--pid", &unmatched->pids));
	SJ_TRY(say_values("--tid", &unmatched->tids));
	SJ_TRY(say_values("--event", &unmatched->event_types));
	if (options->first_time || options->last_time != UINT64_MAX)
		say("  --time: %s", unmatched->times.first
					    ? time_span_format(unmatched->times, text)
					    : "none, as they have no times");
	return SYMJET_OK;
}
