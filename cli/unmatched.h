// What a recording has, for when its filters match nothing. A zeroed record is empty.
#pragma once

#include "cli/census.h"
#include "cli/time_span.h"
#include "cli/worker.h"

// Counts of the samples that the filters have rejected on one worker.
struct unmatched {
	struct census comms, pids, tids, event_types; // by their text
	struct time_span times;
	uint64_t samples;
};

void unmatched_deinit(struct unmatched *unmatched);

enum symjet_result unmatched_add(struct unmatched *unmatched, struct worker *worker,
				 const struct symjet_sample *sample);

enum symjet_result unmatched_merge(struct unmatched *unmatched, const struct unmatched *other);

// Lists, for each filter that was given, the values that the recording has. Nothing can be added
// afterwards.
enum symjet_result unmatched_say(struct unmatched *unmatched, const struct options *options);
