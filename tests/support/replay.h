// For the Criterion tests of recordings: write one, replay it, and read the outcome.
#pragma once

#include "support/harness.h"
#include "support/perf_writer.h"

extern struct perf_writer writer;

// Records are by default of PID, and a map without a length is the default .text at BASE.
void record_sample(struct perf_sample sample);
void record_map(struct perf_map map);
void record_task(void (*put)(struct perf_writer *, struct perf_task), struct perf_task task);
#define SAMPLE(...) record_sample((struct perf_sample){__VA_ARGS__})
#define MMAP(...) record_map((struct perf_map){__VA_ARGS__})
#define COMM(...) record_task(perf_comm, (struct perf_task){__VA_ARGS__})
#define FORK(...) record_task(perf_fork, (struct perf_task){__VA_ARGS__})
#define EXIT(...) record_task(perf_exit, (struct perf_task){__VA_ARGS__})
#define IN_KERNEL(addr) SAMPLE(.mode = PERF_RECORD_MISC_KERNEL, .ip = (addr))

// Maps a library with f at BASE, and g 0x100 after it.
void map_two_functions(void);

// Makes the recording one of this machine, with no kernel, whose clock reads RECORDED_AT so many
// milliseconds ago. The next record has that time.
#define RECORDED_AT 1000000000000
void record_here(uint64_t milliseconds_ago);

struct replay_options {
	const struct blob *bytes; // NULL builds `writer`'s
	const char *directory;    // to read instead
	bool through_pipe;
	bool may_fail, without_maps;
	time_t age;       // of the file, in seconds
	unsigned threads; // 0 is 1
	size_t reorder_limit;
	struct symjet_kernel kernel;
};

// Of the latest replay.
extern struct replayed {
	enum symjet_result result;
	const char *error;
	struct symjet_recording_info info;
	struct symjet_event_type events[PERF_MAX_EVENT_TYPES];
	struct symjet_sample samples[16]; // the first ones
	size_t count;
} replayed;

// Replays on `engine`, and returns the samples with blanks between them. Each is its
// frames as describe() gives them, with "<" before each caller.
const char *replay(struct replay_options options);
#define REPLAY(...) replay((struct replay_options){__VA_ARGS__})

// Replays the file perf.data on `engine`, through stages of the test's own.
enum symjet_result replay_file(struct symjet_replay stages);
