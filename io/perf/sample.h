// The fields of a sample that vary in size. Each function takes the sample's body.
#pragma once

#include "base/result.h"
#include "io/perf/event_type.h"

// Consumes `count` words; a count too great to multiply overruns.
static inline struct sj_cursor sj_perf_take_words(struct sj_cursor *cursor, uint64_t count)
{
	const char *words = sj_take(cursor, SJ_MIN(count, UINT32_MAX) * 8);
	return (struct sj_cursor){words ? words : cursor->end, cursor->at, cursor->swap,
				  cursor->overrun};
}

// The size in bytes of the counters that start at `at`. SIZE_MAX if they go past `end`.
size_t sj_perf_counters_size(const struct sj_perf_event_type *type, const char *at, const char *end,
			     bool swap);

// The call chain, whose `overrun` is set if the sample is too short. It is inline because a
// cursor that is passed through memory costs more than all that is done with it.
static inline struct sj_cursor sj_perf_chain(const struct sj_perf_event_type *type,
					     struct sj_cursor body)
{
	sj_perf_take_words(&body, (uint64_t)type->fixed_words);
	if (type->fields & SJ_PERF_READ)
		sj_take(&body, sj_perf_counters_size(type, body.at, body.end, body.swap));
	uint64_t words = type->fields & SJ_PERF_CALLCHAIN ? sj_take_u64(&body) : 0;
	return sj_perf_take_words(&body, words);
}

// The counters that were read with a sample. There are none unless they have ids.
struct sj_perf_counters {
	struct sj_cursor bytes;
	size_t id_at, stride; // from a counter's value, in bytes
};

struct sj_perf_counters sj_perf_counters(const struct sj_perf_event_type *type,
					 struct sj_cursor body);

// False after the last.
bool sj_perf_take_counter(struct sj_perf_counters *counters, uint64_t *id, uint64_t *value);

#define SJ_PERF_BRANCH_SIZE 24 // from, to and flags

enum sj_perf_abi {
	SJ_PERF_NO_USER, // a kernel thread
	SJ_PERF_ABI_32,
	SJ_PERF_ABI_64,
};

// What follows the call chain, up to the bytes of the saved stack.
struct sj_perf_extras {
	struct sj_cursor raw, branches, registers;
	enum sj_perf_abi abi;
	uint32_t stack_room;   // bytes set aside for the stack
	struct sj_cursor rest; // those bytes; then, if there are any, a word for how many are valid
};

// False if they do not fit, or make no sense. `rest` need not be all there.
bool sj_perf_extras_parse(const struct sj_perf_event_type *type, struct sj_cursor body,
			  struct sj_perf_extras *extras);

// What perf's BPF program says of a thread that was off the CPU, in a sample's raw data.
struct sj_perf_off_cpu {
	uint32_t pid, tid; // which perf 6.16 to 7 may have swapped
	uint64_t period;
	struct sj_cursor chain;
};

bool sj_perf_off_cpu_parse(const struct sj_perf_event_type *type, struct sj_cursor body,
			   struct sj_perf_off_cpu *off_cpu);

// Short waits are summed by stack, and written at the end with times from this one up.
#define SJ_PERF_SUMMED_TIME (UINT64_MAX << 32)
