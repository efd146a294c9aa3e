// One step from a function to its caller. Each of these replaces `registers` with the caller's,
// as far as they can be known. Unless it gives SJ_STEPPED, they are of no use afterwards.
#pragma once

#include "base/unwind_rule.h"
#include "io/unwind/cfi_rows.h"

// The plain way, which follows every register.
enum sj_stepped sj_step_by_row(const struct sj_cfi_row *row, const struct sj_stack *stack,
			       struct sj_registers *registers);

// The compact rule that has the same effect on the registers that it follows.
struct sj_rule sj_rule_of_row(const struct sj_cfi_row *row, const struct sj_cpu *cpu);

// For SJ_RULE_FROM_SP and SJ_RULE_FROM_FP.
enum sj_stepped sj_step_by_rule(struct sj_rule rule, const struct sj_stack *stack,
				struct sj_registers *registers);

enum sj_stepped sj_step_by_signal(struct sj_rule rule, const struct sj_stack *stack,
				  struct sj_registers *registers);

// With a link register, a record may lie anywhere in its frame, so the stack pointer is lost.
enum sj_stepped sj_step_by_record(const struct sj_stack *stack, struct sj_registers *registers);
