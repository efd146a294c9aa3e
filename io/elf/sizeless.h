// Whether sizeless symbols may name anything. One runs to the next symbol, which is
// right only if no function lies unlisted between the two.
#pragma once

#include "io/elf/symbols.h"

// Sets the size of the sizeless among `symbols` to 0, if the census or the unwind rules of either
// file show that some functions have no symbol. Either file may be NULL.
enum symjet_result sj_sizeless_judge(struct sj_elf *code, struct sj_elf *debug,
				     struct sj_census census, struct sj_symbol *symbols,
				     size_t count);
