// One thread's buffers and labels, and what a sink asks of them: frames, lines,
// locations and labels for a chunk.
#pragma once

#include "cli/chunk.h"
#include "cli/labels.h"
#include "cli/options.h"

struct event_type_labels {
	struct symjet_event_type info;
	const struct label *name;
	bool is_chosen; // by --event
};

struct labelled_frame {
	const struct dso_labels *dso;
	const struct label *symbol;
};

// Entries past the last labelled frame, so that a loop can prefetch without a test.
#define LABEL_LOOKAHEAD 8

// Rows of a recording that had no map, each kind for reasons of its own.
enum unmapped {
	UNMAPPED_SAMPLED,
	UNMAPPED_CALLER,
	UNMAPPED_KERNEL,
	UNMAPPED_GUEST,
	UNMAPPED_KINDS,
};

// Kept by trim.c.
struct trimming {
	size_t kept;             // the number of DSOs that the last sweep left
	size_t symbol_bytes;     // `labels.symbol_bytes` at the last trimming
	uint64_t dropped_misses; // of DSOs that are no longer listed
};

struct worker {
	_Alignas(64) const struct options *options;
	struct symjet_engine *engine;
	struct symjet_recording *recording; // NULL for plain addresses
	struct labels labels;
	SJ_VEC(struct event_type_labels) event_types;
	SJ_VEC(struct symjet_frame) frames;
	SJ_VEC(struct symjet_chain) chains;
	SJ_VEC(struct symjet_level) levels;
	struct symjet_lines *lines; // holds the strings of `levels`
	size_t held_levels;         // levels fetched through `lines`
	SJ_VEC(struct labelled_frame) labelled;
	SJ_VEC(struct symjet_location) offsets, objdumps, lookups;
	SJ_VEC(uint64_t) stepped_back; // the addresses that `lookups` are of
	uint64_t addresses;            // that the summary counts
	uint64_t unmapped[UNMAPPED_KINDS], stack_ends[SYMJET_STACK_END_COUNT]; // likewise
	struct trimming trimming;
	void *state; // the sink's
};

void worker_deinit(struct worker *worker);

// Also counts misses for the summary.
enum symjet_result worker_resolve(struct worker *worker, const struct chunk *chunk,
				  struct symjet_frame *frames);

// Like worker_resolve(), but fills the worker's own `frames` and `chains`.
enum symjet_result worker_resolve_lines(struct worker *worker, const struct chunk *chunk);

// Counts an interned chunk for the summary. The chunk's bad rows, which were interned as misses
// without a map, are counted as bad input.
enum symjet_result worker_count_interned(struct worker *worker, const struct chunk *chunk,
					 const struct symjet_interned *interned);

// Fills `levels`. They and their strings last until the next call.
enum symjet_result worker_fetch_levels(struct worker *worker, const struct symjet_frame *frames,
				       const struct symjet_chain *chains, size_t count);

// Ends the hold on line tables, and so the life of `levels` and their strings.
void worker_release_lines(struct worker *worker);

// Counts nothing: a row may be converted several times.
enum symjet_result worker_convert(struct worker *worker, const struct chunk *chunk,
				  enum symjet_space to, struct symjet_location *locations);
enum symjet_result worker_count_locations(struct worker *worker, const struct chunk *chunk,
					  const struct symjet_location *locations);

// Counts for the summary how the samples' stacks ended.
enum symjet_result worker_count_stacks(struct worker *worker, const struct chunk *chunk);

// Fills `labelled`.
enum symjet_result worker_label_frames(struct worker *worker, const struct symjet_frame *frames,
				       size_t count);

enum symjet_result worker_event_type(struct worker *worker, uint32_t event_type,
				     const struct event_type_labels **labels);
