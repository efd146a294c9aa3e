// The lines of a stored index. Its units are short stretches of equal size, so an address needs
// one small read, and no list of them is needed.
#pragma once

#include "io/line_source.h"
#include "io/stored/head.h"

// `*source` is NULL if it has none. It adds `bias` to each address, and needs neither `stored` nor
// `fd` afterwards.
enum symjet_result sj_stored_open_lines(struct sj_stored *stored, int fd, uint64_t bias,
					struct sj_line_source **source);
