// A profile is a dictionary, which its counters share, and tables of stacks, which they do not.
// Tables are never merged: a stack may be in several, and a report adds up what it shows alike.
//
//   count/   from samples to stacks, with no thought of a format
//   report/  from stacks to each format
#pragma once

#include "engine/sync/threads.h"
#include "profile/dictionary.h"
#include "profile/stack_table.h"

// Where samples came from: a recording. Source 0 has all the samples without a recording.
struct sj_profile_source {
	const struct symjet_recording *recording; // only while it has counters
	size_t counters;
	uint64_t first_time, last_time; // `last_time` is 0 if no sample had a time
	uint64_t clock_origin;          // as in struct symjet_recording_info
};

struct sj_profile_table {
	_Alignas(64) struct sj_stack_table stacks;
	bool is_taken;
	bool is_baseline; // only while two profiles are compared
};

struct symjet_profile {
	uint32_t details; // those asked for, and those that they imply

	pthread_mutex_t lock; // guards the rest, except a table whose `is_taken` is set
	struct sj_dictionary dictionary;
	SJ_VEC(struct sj_profile_table *) tables;
	SJ_VEC(struct sj_profile_source) sources;
};

// Samples and events are in the order of their sources, and then of their numbers.
#define SJ_ORDER_BITS 44

static inline uint64_t sj_order_of(size_t source, uint64_t number)
{
	return ((uint64_t)source << SJ_ORDER_BITS) + number;
}

static inline void sj_source_widen(struct sj_profile_source *source, uint64_t first, uint64_t last)
{
	if (!last)
		return;
	source->first_time = source->last_time ? SJ_MIN(source->first_time, first) : first;
	source->last_time = SJ_MAX(source->last_time, last);
}

static inline void sj_profile_destroy_at(struct symjet_profile **profile)
{
	symjet_profile_destroy(*profile);
}

// Call it under the profile's lock. Clear `is_taken` to give the table back.
enum symjet_result sj_profile_take_table(struct symjet_profile *profile, bool is_baseline,
					 struct sj_profile_table **table);
enum symjet_result sj_profile_add_source(struct symjet_profile *profile,
					 struct sj_profile_source source);

// Fails while any counter of the profile exists.
enum symjet_result sj_profile_check_idle(const struct symjet_profile *profile);
