// Unwind rules from Go's own tables, which tell how deep each function's frame is at every
// instruction. Unlike frame pointers, they hold in prologues and in functions without a frame.
#pragma once

#include "io/elf/handle.h"
#include "io/unwind/source.h"

// The file is of a known CPU. `*source` stays NULL unless it is a Go program.
enum symjet_result sj_go_open_rules(struct sj_elf *elf, struct sj_rule_source **source);
