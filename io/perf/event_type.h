// One event type of a recording: its perf_event_attr, and the samples laid out by it.
#pragma once

#include "io/perf/format.h"
#include "symjet.h"

// Immutable once made, but for the name.
struct sj_perf_event_type {
	uint64_t fields; // of enum sj_perf_field
	uint64_t read_format, fixed_period;
	bool has_trailer; // on records other than samples
	bool sees_kernel;
	bool is_monotonic;  // its samples have times, on CLOCK_MONOTONIC
	bool uses_clock_id; // else its times are on perf's own clock
	int32_t clock_id;   // a CLOCK_* number of Linux
	// Word numbers in a sample's body, or -1. The fields after these vary in size.
	int id_at, ip_at, tid_at, time_at, cpu_at, period_at, fixed_words;
	// Words from the end of a trailer, counting the last as 1; or 0.
	int trailer_id, trailer_time;
	uint32_t number;
	char name[256];
};

// Parses an attr, of whatever size it says. False if it does not fit.
bool sj_perf_event_type_parse(struct sj_cursor *attr, bool big_endian,
			      struct sj_perf_event_type *type);

// A word of a record's body; 0 if `at` is -1, or past the end.
static inline struct sj_cursor sj_perf_word(struct sj_cursor body, int at)
{
	sj_take(&body, (uint64_t)at * 8);
	return body;
}

// The call chain of a sample, whose `overrun` is set if the sample is too short.
struct sj_cursor sj_perf_chain(const struct sj_perf_event_type *type, struct sj_cursor body);

// The counters that a group's leader reads with each sample, each a value and then its
// id, `*stride` bytes apart. Empty for any other sample, which must be whole.
struct sj_cursor sj_perf_counters(const struct sj_perf_event_type *type, struct sj_cursor body,
				  size_t *stride);

// Reads the period, unless that is set already, and the CPU into `sample`, and its stack into two
// columns, which need room for one row more than the chain has words. Returns the rows.
uint32_t sj_perf_sample_parse(const struct sj_perf_event_type *type,
			      const struct sj_perf_record *record, struct symjet_sample *sample,
			      uint64_t *addrs, uint32_t *flags);
