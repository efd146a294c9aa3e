// What the two kinds of JIT file share.
#pragma once

#include "fuzz/target.h"
#include "io/jit/files.h"

struct jit_format {
	sj_jit_read_fn *read;
	const char *path;        // of the file, within the symfs
	const char *mapped_path; // of the map through which the engine finds it
};

// A file that grows in two steps must name code just as the whole file does at once.
void check_jit_file(const struct jit_format *format, const uint8_t *data, size_t size);
