// Rules for the stubs that linkers and C libraries often leave without: PLT entries, and the
// trampolines that return from signal handlers. They are known by their instructions.
#pragma once

#include "io/elf/handle.h"
#include "io/unwind/source.h"

// It looks for trampolines only where `covered`, which may be NULL, has no FDE.
enum symjet_result sj_stub_rules_open(struct sj_elf *elf, const struct sj_cfi *covered,
				      struct sj_rule_source **source);
