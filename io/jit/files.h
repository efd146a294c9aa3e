// What JIT compilers say of their code: perf-PID.map and jitdump files.
//
// Both files grow while they are read. A reader starts at `*offset`, passes on
// every whole record, and leaves `*offset` where the next call should start.
#pragma once

#include "base/result.h"
#include "base/text.h"

struct sj_jit_code {
	uint64_t start, size;
	uint64_t time; // 0 in a map file
	struct sj_text name;
	bool moved; // from `old_start`, whose name it keeps
	uint64_t old_start;
	bool counts_cycles; // `time` is a CPU counter, which no sample's time can be compared with
	// If not 0, this announces no code. It is the offset of a record with the lines of the code
	// that will next be loaded at `start`.
	uint64_t lines_at;
};

typedef enum symjet_result sj_jit_code_fn(void *context, const struct sj_jit_code *code);

typedef enum symjet_result sj_jit_read_fn(int fd, const char *name, uint64_t *offset,
					  sj_jit_code_fn *add, void *context);

// Skips lines that it cannot parse: a name with a newline in it makes those.
sj_jit_read_fn sj_perf_map_read;
sj_jit_read_fn sj_jitdump_read;

struct sj_jitdump_header {
	uint32_t size, machine;
	bool swap, counts_cycles;
	bool is_v8; // or a runtime that has copied its ways
};

enum symjet_result sj_jitdump_header_read(int fd, const char *name,
					  struct sj_jitdump_header *header);

// Whether a file that starts with these four bytes is a jitdump.
bool sj_is_jitdump(const void *magic);

// Whether a mapped file is named jit-PID.dump, and for which PID.
bool sj_is_jitdump_path(const char *path, uint32_t *pid);
