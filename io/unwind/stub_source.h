// Rules for the stubs that linkers and C libraries often leave without call frame information: PLT
// entries, and the trampolines that return from signal handlers. They are known by their
// instructions.
#pragma once

#include "base/text.h"
#include "io/elf/handle.h"
#include "io/unwind/source.h"

#define SJ_LONGEST_TRAMPOLINE 9 // bytes

// `machine` is as in an ELF header.
bool sj_starts_with_trampoline(uint16_t machine, struct sj_text code);

// It looks for trampolines only where `covered`, which may be NULL, has no FDE.
enum symjet_result sj_stub_rules_open(struct sj_elf *elf, const struct sj_cfi *covered,
				      struct sj_rule_source **source);
