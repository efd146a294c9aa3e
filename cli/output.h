// The command's one output. A regular file is written under a temporary name, and renamed at the
// end.
#pragma once

#include <sys/stat.h>

#include "base/vec.h"

// A NULL `path` is standard output. Also makes fatal signals remove the temporary file.
enum symjet_result output_open(const char *path);

bool output_is_terminal(void);

// A failure ends the process: other threads may be waiting for input that never comes.
void output_write(const void *data, size_t size);

// Writes the bytes out and empties them, once there are at least `least`.
void output_flush(sj_bytes *bytes, size_t least);

// Output that is not `whole` never replaces an existing file. If any was written, it is kept beside
// that file as FILE.partial.
enum symjet_result output_close(bool whole);

// While set, Ctrl-C leaves a moment for the input to end, as it will when the same
// Ctrl-C stops `perf record`.
void output_linger_on_interrupt(bool linger);

// Whether `path`, the value of -o, names this regular file. `path` may be NULL.
bool output_would_replace(const char *path, const struct stat *file);
