// The symbols by which a linker script marks the ends of sections, such as _etext. They
// name no code, so sj_elf_symbols() leaves them out.
#pragma once

#include "io/elf/elf.h"

// Sets `addrs[i]` to the value of `names[i]` in .symtab, or to 0.
enum symjet_result sj_elf_marks(struct sj_elf *elf, const char *const *names, size_t count,
				uint64_t *addrs);
