// Rules for functions that have no call frame information, from their code. If a function's code
// cannot be followed (see flow.h), it must at least show that the function keeps a frame pointer.
// Otherwise the frame pointer would lead to the caller's frame record, and the walk would skip that
// caller.
#pragma once

#include "io/elf/handle.h"
#include "io/unwind/source.h"

// `functions` are those that have no FDE in `covered`, which may be NULL. They are disjoint.
enum symjet_result sj_prologue_rules_open(struct sj_elf *elf, const struct sj_cfi *covered,
					  const sj_symbols *functions, bool is_vdso,
					  struct sj_rule_source **source);
