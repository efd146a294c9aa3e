// Rules from a file's call frame information.
#pragma once

#include "io/elf/handle.h"
#include "io/unwind/source.h"

// The file is of a known CPU. `*source` stays NULL if it has no such section.
enum symjet_result sj_eh_frame_open(struct sj_elf *elf, struct sj_rule_source **source);
enum symjet_result sj_debug_frame_open(struct sj_elf *elf, struct sj_rule_source **source);
