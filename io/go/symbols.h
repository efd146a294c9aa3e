// The functions of a stripped Go program, as symbols.
#pragma once

#include "io/elf/handle.h"

// Fills `elf->go`, the first time that it is called. That stays empty if the file is not Go, or
// has a full symbol table. Fails only on a passing fault.
enum symjet_result sj_go_read_symbols(struct sj_elf *elf);
