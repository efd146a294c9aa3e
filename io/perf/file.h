// The container around a recording's records: a file with a header and a footer,
// or a pipe.
#pragma once

#include "io/perf/meta.h"

#define SJ_SECOND_RECORDING \
	"give each recording as a file of its own; a second one, which was not read, starts"

struct sj_perf_file {
	const char *name; // borrowed
	int fd;
	int own_fd; // closed by deinit, as for the temporary copy of a piped file; else -1
	sj_bytes prefix;
	size_t prefix_used;
	bool is_pipe;
	bool is_seekable; // also a pipe's output that was saved in a file
	uint64_t start;   // of the records
	uint64_t offset;  // of the next byte
	uint64_t end;     // of the records; UINT64_MAX if they run to the end of the input
	uint64_t stamp;   // of a finished file, which must keep it; else 0
	// What is wrong with the file besides its records, to be told after them.
	const char *flaw;
	uint64_t flaw_offset;
	// In a directory, the files data.N have nothing but records.
	SJ_VEC(struct sj_perf_file) parts;
	uint16_t part; // N + 1, or 0
};

static inline const struct sj_perf_file *sj_perf_file_part(const struct sj_perf_file *file,
							   size_t part)
{
	return part ? &file->parts.at[part - 1] : file;
}

// Reads the header and the footer. Needs deinit either way.
enum symjet_result sj_perf_file_init(struct sj_perf_file *file, const char *name, int fd,
				     const void *prefix, size_t prefix_size,
				     struct sj_perf_meta *meta);
void sj_perf_file_deinit(struct sj_perf_file *file);

// Reads some more of the records. `*count` is 0 at their end.
enum symjet_result sj_perf_file_read(struct sj_perf_file *file, char *data, size_t size,
				     size_t *count);
