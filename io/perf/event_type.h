// One event type of a recording: its perf_event_attr, and how that lays out its records.
#pragma once

#include "io/perf/format.h"
#include "symjet.h"

// Immutable once made, but for the name and `is_off_cpu`, which follows from it.
struct sj_perf_event_type {
	uint64_t fields; // of enum sj_perf_field
	uint64_t read_format, fixed_period;
	uint64_t frequency;      // 0 unless the kernel varies the period to keep it
	uint64_t branch_format;  // of enum sj_perf_branch_format
	uint64_t user_registers; // a bit for each that is saved, by perf's numbers
	uint32_t stack_size;
	bool is_precise, is_inherited;
	bool defers; // its user frames come in a later record
	bool is_bpf_output, is_off_cpu;
	bool has_trailer; // on records other than samples
	bool sees_kernel;
	bool is_monotonic;  // its samples have times, on CLOCK_MONOTONIC
	bool uses_clock_id; // else its times are on perf's own clock
	int32_t clock_id;   // a CLOCK_* number of Linux
	// Word numbers in a sample's body, or -1. The fields after these vary in size.
	int id_at, ip_at, tid_at, time_at, addr_at, cpu_at, period_at, fixed_words;
	// Words from the end of a trailer, counting the last as 1; or 0.
	int trailer_id, trailer_time, trailer_tid;
	uint32_t number;
	char name[256];
};

// Parses an attr, of whatever size it says. False if it does not fit.
bool sj_perf_event_type_parse(struct sj_cursor *attr, bool big_endian,
			      struct sj_perf_event_type *type);

// Whether the type's samples are plain: they hold only a call chain, and fields of a fixed size
// that a replay delivers.
static inline bool sj_perf_is_plain(const struct sj_perf_event_type *type)
{
	const uint64_t plain = SJ_PERF_IDENTIFIER | SJ_PERF_IP | SJ_PERF_TID | SJ_PERF_TIME |
			       SJ_PERF_ID | SJ_PERF_STREAM_ID | SJ_PERF_CPU | SJ_PERF_PERIOD |
			       SJ_PERF_CALLCHAIN;
	return !(type->fields & ~plain);
}

// Whether its branch records are the calls under way, as with --call-graph lbr.
static inline bool sj_perf_has_call_stack(const struct sj_perf_event_type *type)
{
	return type->fields & SJ_PERF_BRANCH_STACK &&
	       type->branch_format & SJ_PERF_BRANCH_CALL_STACK;
}

// A word of a record's body; 0 if `at` is -1, or past the end.
static inline struct sj_cursor sj_perf_word(struct sj_cursor body, int at)
{
	sj_take(&body, (uint64_t)at * 8);
	return body;
}

static inline uint64_t sj_perf_word_at(struct sj_cursor body, int at)
{
	body = sj_perf_word(body, at);
	return sj_take_u64(&body);
}

// `name` need not end within `size` bytes. An empty one changes nothing.
void sj_perf_event_type_name(struct sj_perf_event_type *type, const char *name, size_t size);
