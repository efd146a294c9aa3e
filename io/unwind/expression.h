// DWARF expressions, as call frame information uses them: sums of registers and words of the stack.
#pragma once

#include "io/unwind/cfi_rows.h"

// `first`, unless it is NULL, is pushed before the expression runs.
enum sj_stepped sj_evaluate(const struct sj_cfi_value *value, const struct sj_stack *stack,
			    const struct sj_registers *registers, const uint64_t *first,
			    uint64_t *result);
