// The files that the frames of stack traces name. Each is opened once, for all threads.
#pragma once

#include <pthread.h>

#include "cli/options.h"
#include "cli/symbol_starts.h"
#include "cli/text/address_line.h"

// Set `engine`, `options` and `lock`, and zero the rest.
struct named_files {
	struct symjet_engine *engine;
	const struct options *options;
	pthread_mutex_t lock;   // guards the fields below
	struct sj_strings keys; // a path, a NUL and a build-id
	SJ_VEC(struct named_file) files;
	sj_bytes key;
};

void named_files_deinit(struct named_files *files);

// Gives the DSO of a line that names a file, and makes its `addr` an objdump address there. Sets
// the line's fault if that cannot be done.
enum symjet_result named_files_place(struct named_files *files, struct address_line *line,
				     uint32_t *dso);
