// Lines and inlined calls from Go's own tables, which stripping leaves in place.
#pragma once

#include "io/elf/handle.h"
#include "io/line_source.h"

// `*source` is NULL if the file is not Go. The source has all that it needs in memory, and
// outlasts `elf`.
enum symjet_result sj_go_open_lines(struct sj_elf *elf, struct sj_line_source **source);
