// What report has counted, for its formats to write.
//
// Files, functions and locations are numbered as workers meet them, so a format
// must not let those numbers show: its bytes would depend on the threads.
#pragma once

#include "cli/options.h"
#include "cli/tally.h"

// The keys of the tallies.
struct profile_file {
	enum symjet_dso_kind kind;
	struct symjet_build_id build_id;
	char name[];
};

struct profile_function {
	uint32_t file;
	char name[]; // then a NUL, and the source file's path
};

struct profile_line {
	uint32_t function;
	uint32_t line, column; // 0 if unknown
};

struct profile_location {
	uint64_t file_offset;        // SYMJET_NO_OFFSET if there is none
	struct profile_line lines[]; // the innermost first
};

struct profile_stack {
	char comm[16]; // "" outside a recording
	uint32_t event_type;
	uint32_t frames[]; // the sampled one first: locations for pprof, else functions, inlined
			   // ones included
};

struct profile {
	const struct options *options;
	const char *event_type; // NULL outside a recording
	struct tallies files, functions, locations;
	SJ_VEC(const struct tally *) stacks; // of that type, in the order first seen
	uint64_t samples, weight;
};

static inline const struct profile_file *profile_file(const struct profile *profile,
						      uint32_t number)
{
	return (const void *)profile->files.list.at[number]->key;
}

static inline const struct profile_function *profile_function(const struct profile *profile,
							      size_t number)
{
	return (const void *)profile->functions.list.at[number]->key;
}

// "" if it is unknown, or the format does not show it.
static inline const char *function_source(const struct profile_function *function)
{
	return function->name + strlen(function->name) + 1;
}

static inline size_t location_depth(const struct tally *tally)
{
	return (tally->size - sizeof(struct profile_location)) / sizeof(struct profile_line);
}

static inline const struct profile_stack *stack_of(const struct tally *tally)
{
	return (const void *)tally->key;
}

static inline size_t stack_depth(const struct tally *tally)
{
	return (tally->size - sizeof(struct profile_stack)) / sizeof(uint32_t);
}

static inline uint64_t stack_weight(const struct profile *profile, const struct tally *tally)
{
	return profile->options->by_period ? tally->period : tally->samples;
}
