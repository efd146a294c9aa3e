// Turns frames into the numbers that a report's stacks are made of. Workers share the
// numbering, and each asks it once for a symbol, or for a frame with lines.
#pragma once

#include <pthread.h>

#include "cli/frame_cache.h"
#include "cli/profile.h"
#include "cli/worker.h"

struct numbering {
	pthread_mutex_t lock; // guards the profile's files, functions and locations
	struct profile *profile;
};

// What one worker has been told. All but `shared` starts zeroed.
struct known_numbers {
	struct numbering *shared;
	struct frame_cache frames;
	sj_bytes key;
};

void known_numbers_deinit(struct known_numbers *known);

// The most numbers that one row can give.
static inline size_t most_numbers(const struct options *options)
{
	return options->inlines && options->format != PPROF ? SYMJET_MAX_DEPTH : 1;
}

// How many numbers `count` of the worker's rows give, from `first` on.
static inline size_t count_numbers(const struct worker *worker, size_t first, size_t count)
{
	return most_numbers(worker->options) > 1 ? chain_levels(worker->chains.at + first, count)
						 : count;
}

// Writes their numbers at `*next`, and moves it on. A row gives a location for pprof, which
// needs the worker's `offsets`. Otherwise it gives its functions, the innermost first.
enum symjet_result number_rows(struct known_numbers *known, struct worker *worker, size_t first,
			       size_t count, uint32_t **next);
