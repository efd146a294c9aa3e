// What a recording has, for when its filters match nothing. A zeroed record is empty.
#pragma once

#include "cli/tally.h"
#include "cli/worker.h"

// Of the samples that one worker has turned down.
struct unmatched {
	struct tallies comms, pids, event_types; // by their text
	uint64_t samples, first_time, last_time;
};

void unmatched_deinit(struct unmatched *unmatched);

enum symjet_result unmatched_add(struct unmatched *unmatched, struct worker *worker,
				 const struct symjet_sample *sample);

// `other` must outlive `unmatched`.
enum symjet_result unmatched_merge(struct unmatched *unmatched, const struct unmatched *other);

// Says what there is for each filter given.
enum symjet_result unmatched_say(const struct unmatched *unmatched, const struct options *options);
