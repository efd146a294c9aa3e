// Rules for functions that have no call frame information, from their code. Where that cannot be
// followed, it must show that they keep a frame pointer. A function that does not would lend its
// caller's record, and hide that caller.
#pragma once

#include "io/elf/handle.h"
#include "io/unwind/source.h"

// `functions` are those that have no FDE in `covered`, which may be NULL. They are disjoint.
enum symjet_result sj_prologue_rules_open(struct sj_elf *elf, const struct sj_cfi *covered,
					  const sj_symbols *functions, bool is_vdso,
					  struct sj_rule_source **source);
