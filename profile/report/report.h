// One report in the making: the stacks that it is of, and the way out.
//
//   write.c        checks the options, picks the event, and calls a format
//   top*, folded, pprof, flame*    the formats
//   identity, labels               which functions are one, and how to tell the others apart
//   stack_names, distinct          stacks as names, and adding up those that read alike
#pragma once

#include "profile/profile.h"

// An era is one side of a comparison. Without a baseline, everything is current.
enum sj_era {
	SJ_CURRENT,
	SJ_BASELINE,
	SJ_ERAS,
};

struct sj_report {
	struct symjet_report options;         // with defaults filled in
	const struct symjet_profile *profile; // in a comparison, a merge of both profiles
	const struct sj_dictionary *dictionary;
	uint32_t event;
	struct sj_weights totals[SJ_ERAS];
	SJ_VEC(const struct sj_stack *) stacks; // of that event, unordered; may repeat
	uint64_t left_out;                      // set by the format
};

static inline uint64_t sj_weight_of(const struct sj_report *report, struct sj_weights weights)
{
	return report->options.options & SYMJET_REPORT_BY_SAMPLES ? weights.samples
								  : weights.period;
}

static inline uint64_t sj_total_of(const struct sj_report *report, enum sj_era era)
{
	return sj_weight_of(report, report->totals[era]);
}

static inline enum sj_era sj_era_of(const struct sj_report *report, const struct sj_stack *stack)
{
	return report->options.baseline &&
			       sj_origin_at(report->dictionary, stack->key[SJ_KEY_ORIGIN])
				       ->is_baseline
		       ? SJ_BASELINE
		       : SJ_CURRENT;
}

// "" for samples of no recording.
const char *sj_event_name(const struct sj_dictionary *dictionary, uint32_t event);

// A weight of the baseline, as it is compared and shown.
uint64_t sj_scaled_baseline(const struct sj_report *report, uint64_t weight);

// Whether weights are anything but numbers of samples.
bool sj_weighs_periods(const struct sj_report *report);

// Writes the bytes out and empties them, once there are at least `least`.
enum symjet_result sj_report_flush(const struct sj_report *report, sj_bytes *bytes, size_t least);
