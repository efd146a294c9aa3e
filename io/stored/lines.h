// The lines of a stored index. Its units are short stretches of equal size, so an address needs
// one small read, and no list of them is needed.
#pragma once

#include "io/line_source.h"
#include "io/stored/head.h"

// `*source` stays NULL if the index has no lines. The source adds `bias` to each address. It takes
// its own reference to `stored` and its own copy of `fd`.
enum symjet_result sj_stored_open_lines(struct sj_stored *stored, int fd, uint64_t bias,
					struct sj_line_source **source);
