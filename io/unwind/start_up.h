// Rules for the functions that the loader calls: _init, _fini, and those of .init_array and
// .fini_array, with what they call in turn. The compiler's own have no call frame information, and
// in a stripped file no symbols. Samples often fall there, as they are the first to touch a page.
#pragma once

#include "io/unwind/cfi.h"
#include "io/unwind/code_window.h"
#include "io/unwind/listed_source.h"

// Functions that have an FDE in `covered` are skipped. `more` lists other functions to start from.
// Either may be NULL.
enum symjet_result sj_start_up_rules(struct sj_code_window *window, const struct sj_cfi *covered,
				     const sj_symbols *more, sj_rule_ranges *ranges);
