// One run of a verb over an input: a reader cuts the input into chunks, and the
// verb's sink works on them in parallel.
#pragma once

#include "cli/input.h"
#include "cli/sources.h"
#include "cli/worker.h"

struct job;

// What a verb, in one of its formats, does with the chunks.
struct sink {
	enum sj_escape style;
	bool is_streaming; // a chunk's output needs no names from earlier chunks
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
	struct sources sources;

	bool wants_numbers, names_nothing, prints_lines;
	const char *no_map_note; // if the verb knows why addresses had no map
	struct worker *workers;
	struct slot *slots;
	uint64_t written_rows, bad_rows;
};

// Opens the input and the sources. Needs deinit even if it fails.
enum symjet_result job_init(struct job *job, struct options *options, const struct sink *sink,
			    void *state);
void job_deinit(struct job *job);

// For readers: the work and write stages of one slot. A slot may have several chunks.
enum symjet_result job_work(struct job *job, const struct chunk *chunk, unsigned slot,
			    unsigned worker);
void job_write(struct job *job, unsigned slot, uint64_t bytes_read);
