// One run of a verb over an input: a source cuts the input into chunks, and the
// verb's sink works on them in parallel.
#pragma once

#include "cli/input.h"
#include "cli/labels.h"

struct bad_row {
	uint32_t row;
	uint32_t line; // within the chunk, from 1
	const char *fault;
};

struct chunk {
	struct symjet_batch batch;
	// Of a recording. Otherwise NULL, and each row is a sample of its own.
	const struct symjet_sample *samples;
	size_t sample_count;
	// Without `samples`: the first row's number, if the job wants numbers, and the
	// pids as given, where NO_PID stands for none.
	uint64_t first_number;
	const uint32_t *pids;
	const struct bad_row *bad;
	size_t bad_count;
};

// The first of the rows that a sample's shared ones repeat.
static inline size_t shared_source(const struct symjet_sample *samples,
				   const struct symjet_sample *sample)
{
	return samples[sample->like].first + samples[sample->like].depth - sample->shared;
}

struct event_labels {
	struct symjet_event_type type;
	const struct label *name;
	bool is_chosen; // by --event
};

struct labelled_frame {
	const struct dso_labels *dso;
	const struct label *symbol;
};

// Entries past the last labelled frame, so that a loop can prefetch without a test.
#define LABEL_LOOKAHEAD 8

// Some of a recording's rows, as a batch of their own.
struct row_copy {
	SJ_VEC(uint64_t) addrs, times;
	SJ_VEC(uint32_t) pids, flags;
	struct symjet_batch batch;
};

// Empties the copy, with room for all of `batch`.
enum symjet_result row_copy_start(struct row_copy *copy, const struct symjet_batch *batch);
void row_copy_deinit(struct row_copy *copy);

static inline void row_copy_add(struct row_copy *copy, const struct symjet_batch *batch,
				size_t first, size_t count)
{
	size_t to = copy->batch.count;
	copy->batch.count += count;
	for (size_t from = first; from < first + count; from++, to++) {
		copy->addrs.at[to] = batch->addrs[from];
		copy->times.at[to] = batch->times[from];
		copy->pids.at[to] = batch->pids[from];
		copy->flags.at[to] = batch->flags[from];
	}
}

struct worker {
	_Alignas(64) struct job *job;
	struct labels labels;
	SJ_VEC(struct event_labels) events;
	SJ_VEC(struct symjet_frame) frames, new_frames;
	struct row_copy new_rows; // those that no earlier sample shares
	SJ_VEC(struct labelled_frame) labelled;
	SJ_VEC(size_t) places; // in the output
	SJ_VEC(struct symjet_location) offsets, objdumps;
	uint64_t addresses; // that the summary counts
	void *state;        // the sink's
};

struct sink {
	enum escape style;
	// Appends to `out`, which is then written in input order.
	enum symjet_result (*work)(struct worker *worker, const struct chunk *chunk, sj_bytes *out);
	// These may be NULL. `finish` also runs after a fault in the input.
	enum symjet_result (*start)(struct job *job);
	enum symjet_result (*finish)(struct job *job);
	void (*deinit)(struct job *job);
};

struct job {
	struct options *options;
	const struct sink *sink;
	void *state; // the sink's
	struct input input;
	struct symjet_engine *engine;
	struct symjet_recording *recording;

	uint32_t dso;                     // that all addresses belong to, if any
	struct sj_map known_pids;         // those with maps
	uint32_t default_pid;             // for rows that name none
	bool has_fallback;                // it also serves pids that are not known
	char kernel_note[SJ_MESSAGE_MAX]; // why the running kernel is not used

	bool wants_numbers, names_nothing;
	struct worker *workers;
	struct slot *slots;
	uint64_t written_rows, bad_rows;
};

// Runs a verb that reads addresses, and gives its exit status.
int job_run(struct options *options, const struct sink *sink);

// For sources: the work and write stages of one slot.
enum symjet_result job_work(struct job *job, const struct chunk *chunk, unsigned slot,
			    unsigned worker);
void job_write(struct job *job, unsigned slot, uint64_t bytes_read);

// For sinks. Both count misses for the summary, unless `counted` is false.
enum symjet_result worker_resolve(struct worker *worker, const struct chunk *chunk,
				  struct symjet_frame *frames);
enum symjet_result worker_convert(struct worker *worker, const struct chunk *chunk,
				  enum symjet_space to, bool counted,
				  struct symjet_location *locations);

enum symjet_result worker_count_locations(struct worker *worker,
					  const struct symjet_location *locations, size_t count);

// Fills `labelled`.
enum symjet_result worker_label_frames(struct worker *worker, const struct symjet_frame *frames,
				       size_t count);

enum symjet_result worker_event(struct worker *worker, uint32_t event,
				const struct event_labels **labels);

// The sources.
enum symjet_result read_addresses(struct job *job);
enum symjet_result read_recording(struct job *job);
