// Applying a relocatable file's relocations to its debug sections.
#pragma once

#include "io/elf/paged.h"

// `starts` has the address of each section, by index, and `contents` is whole. Fails on a kind of
// relocation that is not known, since the result would be wrong.
enum symjet_result sj_dwarf_relocate(struct sj_elf *elf, const struct sj_section *relocations,
				     const uint64_t *starts, struct sj_paged *contents);
