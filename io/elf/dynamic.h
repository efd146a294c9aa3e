// A file without section headers, seen as the dynamic linker sees it.
#pragma once

#include "io/elf/handle.h"

// Gives the file stand-ins for the sections that symbols are read from: one without
// contents for each PT_LOAD, and one for each table that PT_DYNAMIC leads to. A table
// that cannot be found or measured is left out.
enum symjet_result sj_elf_add_stand_ins(struct sj_elf *elf);
