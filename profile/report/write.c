// symjet_profile_write(): from the options to a format.
#include <stdio.h>

#include "base/arithmetic.h"
#include "base/escape.h"
#include "base/limits.h"
#include "profile/count/merge.h"
#include "profile/report/flame.h"
#include "profile/report/folded.h"
#include "profile/report/pprof.h"
#include "profile/report/top.h"

enum {
	KNOWN_OPTIONS = SJ_FLAGS_UP_TO(SYMJET_REPORT_FULL_NAMES),
	OF_TABLES = SYMJET_REPORT_BY_TOTAL | SYMJET_REPORT_FULL_NAMES,
	OF_FUNCTIONS = SYMJET_DETAIL_DSOS | SYMJET_DETAIL_SYMBOLS | SYMJET_DETAIL_UNNAMED,
	OF_LINES = OF_FUNCTIONS | SYMJET_DETAIL_INLINES | SYMJET_DETAIL_LINES,
};

struct event {
	uint64_t order;
	uint32_t number;
	struct sj_weights totals[SJ_ERAS];
};

typedef SJ_VEC(struct event) event_list;

static uint32_t details_of_table(const struct symjet_report *options)
{
	static const uint32_t of_keys[] = {[SYMJET_KEY_SYMBOL] = OF_FUNCTIONS,
					   [SYMJET_KEY_FUNCTION] = OF_LINES,
					   [SYMJET_KEY_LINE] = OF_LINES,
					   [SYMJET_KEY_DSO] = SYMJET_DETAIL_DSOS,
					   [SYMJET_KEY_COMM] = SYMJET_DETAIL_COMMS,
					   [SYMJET_KEY_PID] = SYMJET_DETAIL_PIDS,
					   [SYMJET_KEY_TID] = SYMJET_DETAIL_TIDS};
	uint32_t details =
		!*options->keys || options->callers_of || options->callees_of ? OF_FUNCTIONS : 0;
	for (size_t i = 0; i < SYMJET_MAX_KEYS && options->keys[i]; i++)
		details |= (size_t)options->keys[i] < SJ_COUNT(of_keys) ? of_keys[options->keys[i]]
									: 0;
	return details;
}

uint32_t symjet_report_details(const struct symjet_report *given)
{
	struct symjet_report options;
	if (sj_copy_in(&options, sizeof options, given))
		return SYMJET_ALL_DETAILS;
	if (options.format == SYMJET_REPORT_TOP)
		return details_of_table(&options);
	uint32_t details = SYMJET_DETAIL_COMMS | SYMJET_DETAIL_DSOS | SYMJET_DETAIL_SYMBOLS,
		 more = SYMJET_DETAIL_INLINES;
	if (options.format == SYMJET_REPORT_PPROF) {
		details |= SYMJET_DETAIL_PIDS | SYMJET_DETAIL_TIDS | SYMJET_DETAIL_ADDRESSES;
		more |= SYMJET_DETAIL_LINES;
	}
	return options.options & SYMJET_REPORT_NO_INLINES ? details : details | more;
}

static enum symjet_result check_table(const struct symjet_profile *profile,
				      const struct symjet_report *options)
{
	uint32_t seen = 0;
	for (size_t i = 0; i < SYMJET_MAX_KEYS && options->keys[i]; i++) {
		if ((unsigned)options->keys[i] > SYMJET_KEY_TID || seen >> options->keys[i] & 1)
			return sj_fail(SYMJET_INVALID, "a table has an unknown key, or one twice");
		seen |= 1U << options->keys[i];
	}
	if (options->callers_of && options->callees_of)
		return sj_fail(SYMJET_INVALID, "a table is of callers or of callees, not both");
	// A table can do without SYMJET_DETAIL_UNNAMED: unnamed code is then one row for each file.
	static const char *const names[] = {
		"commands", "pids", "tids", "DSOs", "symbols", "", "inlined functions", "lines"};
	uint32_t lacking = details_of_table(options) & ~(profile->details | SYMJET_DETAIL_UNNAMED);
	return lacking ? sj_fail(SYMJET_INVALID,
				 "the profile lacks a detail that this table needs: %s",
				 names[sj_highest_bit(lacking)])
		       : SYMJET_OK;
}

static enum symjet_result check(const struct symjet_profile *profile,
				const struct symjet_report *options)
{
	if ((unsigned)options->format > SYMJET_REPORT_SVG || !options->write ||
	    options->options & ~(uint32_t)KNOWN_OPTIONS || options->threads > SJ_MAX_THREADS)
		return sj_fail(SYMJET_INVALID,
			       "a report needs `write`, a known format and options, and at most %d "
			       "threads",
			       SJ_MAX_THREADS);
	if (options->format == SYMJET_REPORT_PPROF && options->baseline)
		return sj_fail(SYMJET_INVALID,
			       "a pprof profile holds no comparison; write two, and "
			       "give pprof one with -diff_base");
	if (options->format == SYMJET_REPORT_TOP)
		return check_table(profile, options);
	if (options->options & OF_TABLES || options->limit || *options->keys ||
	    options->callers_of || options->callees_of)
		return sj_fail(SYMJET_INVALID, "keys, limits, callers and callees are for tables");
	return SYMJET_OK;
}

static int compare_events(const void *a, const void *b)
{
	return SJ_ORDER(((const struct event *)a)->order, ((const struct event *)b)->order);
}

static enum symjet_result list_events(const struct sj_report *report, event_list *events)
{
	const struct sj_dictionary *dictionary = report->dictionary;
	for (uint32_t i = 0; i < dictionary->events.list.count; i++) {
		struct event event = {dictionary->event_facts.at[i].order, .number = i};
		SJ_EACH (table, &report->profile->tables)
			if (i < (*table)->stacks.totals.count)
				sj_weights_add(&event.totals[(*table)->is_baseline],
					       (*table)->stacks.totals.at[i]);
		if (event.totals[SJ_CURRENT].samples || event.totals[SJ_BASELINE].samples)
			SJ_TRY_ALLOC(sj_vec_push(events, event));
	}
	sj_vec_sort(events, compare_events);
	return SYMJET_OK;
}

// "cycles" also means "cycles:P", unless some event has just that name.
static int fit_of(const char *name, const char *wanted)
{
	size_t length = strlen(wanted);
	return strncmp(name, wanted, length) != 0 ? 0
	       : !name[length]                    ? 2
						  : !!strchr(":/", name[length]);
}

static enum symjet_result fail_with_events(const struct sj_report *report, const event_list *events)
{
	SJ_AUTO_FREE sj_bytes list = {0};
	SJ_EACH (event, events) {
		const char *name = sj_event_name(report->dictionary, event->number);
		SJ_TRY_ALLOC(
			sj_append_format(&list, "%s%s%s", list.count ? ", " : "; there are ",
					 *name ? name : "\"\", of no recording",
					 !report->options.baseline             ? ""
					 : !event->totals[SJ_CURRENT].samples  ? " (only before)"
					 : !event->totals[SJ_BASELINE].samples ? " (only after)"
									       : ""));
	}
	return sj_fail(SYMJET_NOT_FOUND, "no event%s%s has samples%s%.*s",
		       report->options.event ? " named " : "",
		       report->options.event ? report->options.event : "",
		       report->options.baseline ? " both before and after" : "", (int)list.count,
		       list.count ? list.at : "");
}

static enum symjet_result choose_event(struct sj_report *report, const event_list *events)
{
	const char *wanted = report->options.event;
	int best = 0;
	SJ_EACH (event, events) {
		int fit = wanted ? fit_of(sj_event_name(report->dictionary, event->number), wanted)
				 : 1;
		if (fit <= best || !event->totals[SJ_CURRENT].samples ||
		    (report->options.baseline && !event->totals[SJ_BASELINE].samples))
			continue;
		best = fit;
		report->event = event->number;
		memcpy(report->totals, event->totals, sizeof report->totals);
	}
	if (!best && (wanted || report->options.baseline))
		return fail_with_events(report, events);
	if (SJ_MAX(report->totals[SJ_CURRENT].period, report->totals[SJ_BASELINE].period) ==
		    SJ_TOO_HEAVY &&
	    (!(report->options.options & SYMJET_REPORT_BY_SAMPLES) ||
	     report->options.format == SYMJET_REPORT_PPROF))
		return sj_fail(SYMJET_TOO_LARGE,
			       "the periods add up to 2^63 or more; weigh by samples");
	return SYMJET_OK;
}

static enum symjet_result list_stacks(struct sj_report *report, bool has_one_event)
{
	SJ_EACH (table, &report->profile->tables) {
		SJ_TRY_ALLOC(sj_vec_reserve(&report->stacks, (*table)->stacks.list.count));
		SJ_EACH (stack, &(*table)->stacks.list)
			if (has_one_event ||
			    sj_origin_at(report->dictionary, (*stack)->key[SJ_KEY_ORIGIN])->event ==
				    report->event)
				report->stacks.at[report->stacks.count++] = *stack;
	}
	return report->stacks.count > INT32_MAX
		       ? sj_fail(SYMJET_TOO_LARGE, "a report takes fewer than 2^31 stacks")
		       : SYMJET_OK;
}

static enum symjet_result pair(const struct symjet_profile *profile,
			       const struct symjet_profile *baseline, struct symjet_profile **both)
{
	SJ_TRY(symjet_profile_create(profile->details, both));
	SJ_TRY(sj_profile_merge(*both, profile, false));
	return sj_profile_merge(*both, baseline, true);
}

static void report_deinit(struct sj_report *report)
{
	free(report->stacks.at);
}

enum symjet_result symjet_profile_write(const struct symjet_profile *profile,
					const struct symjet_report *given,
					struct symjet_report_info *out)
{
	static enum symjet_result (*const formats[])(struct sj_report *) = {
		[SYMJET_REPORT_TOP] = sj_write_top,
		[SYMJET_REPORT_FOLDED] = sj_write_folded,
		[SYMJET_REPORT_PPROF] = sj_write_pprof,
		[SYMJET_REPORT_SVG] = sj_write_flame_graph};
	SJ_AUTO(report_deinit) struct sj_report report = {0};
	struct symjet_report *options = &report.options;
	SJ_TRY(sj_copy_in(options, sizeof *options, given));
	SJ_TRY(check(profile, options));
	SJ_TRY(sj_profile_check_idle(profile));
	options->threads = options->threads ? options->threads : symjet_default_threads();
	if (!*options->keys)
		memcpy(options->keys, (enum symjet_key[]){SYMJET_KEY_SYMBOL, 0},
		       2 * sizeof *options->keys);

	SJ_AUTO(sj_profile_destroy_at) struct symjet_profile *both = NULL;
	if (options->baseline)
		SJ_TRY(pair(profile, options->baseline, &both));
	report.profile = both ? both : profile;
	report.dictionary = &report.profile->dictionary;
	SJ_AUTO_FREE event_list events = {0};
	SJ_TRY(list_events(&report, &events));
	SJ_TRY(choose_event(&report, &events));
	SJ_TRY(list_stacks(&report, events.count == 1));
	SJ_TRY(formats[options->format](&report));

	struct symjet_report_info info = {.samples = report.totals[SJ_CURRENT].samples,
					  .weight = sj_total_of(&report, SJ_CURRENT),
					  .left_out = report.left_out,
					  .event_count = (uint32_t)events.count};
	snprintf(info.event, sizeof info.event, "%s",
		 sj_event_name(report.dictionary, report.event));
	return out ? sj_copy_out(out, &info, sizeof info) : SYMJET_OK;
}
