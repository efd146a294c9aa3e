// Writes perf.data recordings. A zeroed writer makes a little-endian file with one
// event type: set the options, add records, and then build it. The format's numbers come
// from the kernel's header, so that none is shared with the reader.
#pragma once

#include <linux/perf_event.h>

#include "support/blob.h"

#define PERF_USUAL_FIELDS \
	(PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | \
	 PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN)

// A record's time of 0 means PERF_TICK after the latest so far. This one is written as 0,
// as in the records that perf makes up, before the samples or after them.
#define PERF_TIME_ZERO UINT64_MAX
#define PERF_TICK 1000

enum {
	PERF_MAX_EVENT_TYPES = 4,
	PERF_TRACING_DATA = 66,
	PERF_AUXTRACE = 71,
	PERF_COMPRESSED = 81,
	PERF_COMPRESSED2 = 83,
};

// Each is a software cpu-clock, whatever its name, unless it is BPF's output.
struct perf_type {
	const char *name; // if the first has none, the recording names none
	uint64_t fields;  // of PERF_SAMPLE_*; 0 is PERF_USUAL_FIELDS
	uint64_t read_format;
	uint64_t fixed_period; // 0 samples by frequency
	bool without_trailer, is_monotonic, is_user_only;
	bool is_precise, is_inherited, defers, is_bpf_output;
	uint64_t branch_format, user_registers;
	uint32_t stack_size;
	int32_t clock_id; // for a clock other than perf's own and CLOCK_MONOTONIC
};

struct perf_writer {
	bool is_pipe, is_big_endian;
	bool describes_last; // a pipe's event types and features follow its records
	bool is_killed;      // the header never got its sizes, and there is no footer
	uint32_t attr_size;  // 0 is 128
	struct perf_type events[PERF_MAX_EVENT_TYPES]; // all but the first need a name
	const char *host_name, *release;               // NULL is left out
	const char *arch, *option;                     // the same; the option is perf record's
	bool has_parts;                                // it is the file `data` of a directory
	const char *version;                           // perf's; NULL is left out
	uint64_t wall_ns, clock_ns; // one moment on both clocks; left out if `wall_ns` is 0
	uint32_t compression;       // 0, or the type of record
	size_t piece; // bytes of records in each compressed one; 0 is 100, so that most straddle

	uint64_t time;
	struct blob records; // the data section so far
	struct blob uncompressed, build_ids;
	struct ZSTD_CCtx_s *zstd;
};

// In these, a tid of 0 is the pid, and a mode of 0 is user.
struct perf_sample {
	uint32_t pid, tid, cpu, event;
	uint16_t mode;
	uint64_t time, period;
	uint64_t ip;           // 0 is the chain's first address
	const uint64_t *chain; // ends with 0; may be NULL
	// As read with the sample: its own counter, and in a group the next event type's.
	uint64_t count, member_count;
	const uint64_t *raw, *calls; // words, and where branches came from; each is like `chain`
	uint64_t abi;                // 0 has no registers and no stack
	const uint64_t *registers;   // by perf's numbers
	const uint64_t *stack;       // its valid words, like `chain`
	bool has_no_data_addr;
};

#define PERF_DEFERRED ((uint64_t)-640)
#define CHAIN(...) ((const uint64_t[]){__VA_ARGS__, 0})

struct perf_map {
	uint32_t pid, tid, event;
	uint16_t mode;
	uint64_t time, start, length, pgoff, inode, device, generation;
	const char *path;
	const char *build_id; // in hex
	bool is_data;
	bool is_old; // MMAP rather than MMAP2
};

struct perf_task {
	uint32_t pid, tid, parent; // the parent of a thread defaults to its process
	uint64_t time;
	const char *comm;
	bool is_exec, is_synthesized;
};

struct perf_ksymbol {
	uint64_t time, start;
	uint32_t length;
	const char *name;
	bool is_removed;
};

void perf_sample(struct perf_writer *writer, struct perf_sample sample);
void perf_map(struct perf_writer *writer, struct perf_map map);
void perf_comm(struct perf_writer *writer, struct perf_task task);
void perf_fork(struct perf_writer *writer, struct perf_task task);
void perf_exit(struct perf_writer *writer, struct perf_task task);
void perf_ksymbol(struct perf_writer *writer, struct perf_ksymbol symbol);
void perf_lost(struct perf_writer *writer, uint64_t records, uint64_t samples);
void perf_lost_total(struct perf_writer *writer, uint64_t count, bool is_filtered);
// The user frames of a thread, which are the sample's chain.
void perf_deferred(struct perf_writer *writer, uint64_t cookie, struct perf_sample sample);
void perf_round(struct perf_writer *writer);

// The kernel's own map, which says that `reference` was at `addr`.
void perf_kernel(struct perf_writer *writer, const char *reference, uint64_t addr);

// A record of any type. A NULL body is zeros.
void perf_record(struct perf_writer *writer, uint32_t type, uint16_t misc, const void *body,
		 size_t size);

// PERF_TRACING_DATA or PERF_AUXTRACE, then `size` bytes that are no records.
void perf_payload(struct perf_writer *writer, uint32_t type, size_t size);

// Lists a file in the build-id table. Old versions of perf pad ids, and give no length.
void perf_build_id(struct perf_writer *writer, const char *path, const char *hex, bool is_padded);

// Returns the recording, and leaves the writer with its options and no records.
struct blob perf_build(struct perf_writer *writer);
void perf_write(const char *path, struct perf_writer *writer);

// Writes the records so far alone, as a file data.N of a directory, and forgets them.
void perf_write_part(const char *path, struct perf_writer *writer);

// For the two halves of the writer.
size_t perf_type_count(const struct perf_writer *writer);
uint64_t perf_type_fields(const struct perf_writer *writer, size_t event);
#define PERF_EVENT_ID(event) (700 + 10 * (uint64_t)(event))
void perf_frame(struct blob *out, uint32_t type, uint16_t misc, const void *body, size_t size);
void perf_compress_pending(struct perf_writer *writer);
