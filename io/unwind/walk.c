#include "io/unwind/walk.h"

#include "base/limits.h"
#include "io/unwind/step.h"

// How a frame was reached from the one that it called.
enum arrival {
	INTERRUPTED,
	BY_RULE,
	BY_RECORD,
	BY_RECORD_OF_JIT, // with nothing but records since JIT code
};

struct walker {
	const struct sj_walk *walk;
	const struct sj_cpu *cpu;
	bool is_plain;
	struct sj_registers registers;
	uint64_t floor;      // the stack pointer, or where that is lost, the least that it can be
	size_t programs_run; // in bytes
	enum arrival arrival;
	bool has_left_stack; // for the one that a signal interrupted
	struct sj_code code;
	struct sj_code refused; // what the last step led to, if that could not be a caller
};

static uint64_t without_signature(const struct walker *walker, uint64_t addr)
{
	uint64_t highest = walker->walk->highest_addr | walker->walk->stack.start | 1;
	return sj_has_link_register(walker->cpu) ? addr & UINT64_MAX >> __builtin_clzll(highest)
						 : addr;
}

static bool is_jit(const struct walker *walker)
{
	// A runtime keeps frame pointers in its own stubs too, and describes those no better.
	return walker->code.kind == SJ_CODE_JIT || walker->code.rule.kind == SJ_RULE_JIT ||
	       (walker->arrival == BY_RECORD_OF_JIT && walker->code.rule.kind == SJ_RULE_ABSENT);
}

// Whether the stack has the frame pointer's value between these two addresses.
static bool has_copy_of_fp(const struct walker *walker, uint64_t addr, uint64_t end)
{
	uint64_t value;
	for (; addr < end && sj_stack_read(&walker->walk->stack, addr, &value) == SJ_STEPPED;
	     addr += walker->cpu->word)
		if (value == walker->registers.at[walker->cpu->fp])
			return true;
	return false;
}

// Recovers the stack pointer from the frame pointer, after a step by frame record has lost it. A
// function that has pushed a record mostly points the frame pointer at that record. If it has left
// the frame pointer at an older record instead, the stack has a saved copy of that value lower
// down, and nothing is recovered.
static void recover_sp(struct walker *walker)
{
	const struct sj_cpu *cpu = walker->cpu;
	struct sj_registers *registers = &walker->registers;
	struct sj_rule rule = walker->code.rule;
	uint64_t fp = registers->at[cpu->fp], sp = fp - (uint64_t)rule.fp_at - rule.size;
	if (rule.kind == SJ_RULE_FROM_SP && rule.fp_at && rule.ra_at == rule.fp_at + cpu->word &&
	    sj_is_known(registers, cpu->fp) && sp >= walker->floor &&
	    !has_copy_of_fp(walker, walker->floor + (fp - sp), fp))
		sj_set_register(registers, cpu->sp, sp);
}

// Interprets the function's FDE from its start. Every frame could have a huge FDE, so the total for
// one walk is limited.
static enum sj_stepped step_by_cfi(struct walker *walker)
{
	const struct sj_fde *fde = sj_cfi_find(walker->code.cfi, walker->code.objdump_addr);
	walker->programs_run += fde ? fde->program_size : 0;
	if (walker->programs_run >
	    SJ_MAX_FDE + SJ_MAX_FDE_PER_STACK_BYTE * sj_cursor_left(&walker->walk->stack.bytes))
		return SJ_NO_WAY;
	struct sj_cfi_row row;
	return sj_cfi_row_at(walker->code.cfi, walker->code.objdump_addr, &row)
		       ? sj_step_by_row(&row, &walker->walk->stack, &walker->registers)
		       : SJ_NO_WAY;
}

static enum sj_stepped step_by_record(struct walker *walker, enum arrival *arrival)
{
	uint64_t record = walker->registers.at[walker->cpu->fp];
	*arrival = is_jit(walker) ? BY_RECORD_OF_JIT : BY_RECORD;
	SJ_TRY_STEP(sj_step_by_record(&walker->walk->stack, &walker->registers));
	if (record < walker->floor)
		return SJ_NO_WAY;
	walker->floor = record + 2 * (uint64_t)walker->cpu->word;
	return SJ_STEPPED;
}

static enum sj_stepped step_by_kind(struct walker *walker, enum arrival *arrival)
{
	const struct sj_stack *stack = &walker->walk->stack;
	struct sj_rule rule = walker->code.rule;
	switch (is_jit(walker) ? SJ_RULE_RECORD : (enum sj_rule_kind)rule.kind) {
	case SJ_RULE_FROM_SP:
	case SJ_RULE_FROM_FP:
		return walker->is_plain && walker->code.cfi && !rule.is_from_code
			       ? step_by_cfi(walker)
			       : sj_step_by_rule(rule, stack, &walker->registers);
	case SJ_RULE_GENERAL:
		return step_by_cfi(walker);
	case SJ_RULE_SIGNAL:
		return sj_step_by_signal(rule, stack, &walker->registers);
	case SJ_RULE_RECORD_AT_CALLS:
		return walker->arrival == INTERRUPTED ? SJ_NO_WAY : step_by_record(walker, arrival);
	case SJ_RULE_RECORD:
		return step_by_record(walker, arrival);
	case SJ_RULE_OUTERMOST:
		return SJ_NO_CALLER;
	default:
		return SJ_NO_WAY;
	}
}

// The stack pointer rises with each caller, or else the walk has gone astray. Only code that was
// interrupted can have no frame at all, and a signal handler can have a stack of its own.
static bool makes_progress(struct walker *walker, enum arrival arrival)
{
	if (arrival >= BY_RECORD)
		return true;
	uint64_t before = walker->floor;
	walker->floor = walker->registers.at[walker->cpu->sp];
	return walker->floor > before || arrival == INTERRUPTED ||
	       (walker->floor == before && walker->arrival == INTERRUPTED);
}

static bool has_rules(const struct sj_code *code)
{
	return code->kind == SJ_CODE_JIT || code->kind == SJ_CODE_IN_FILE;
}

// Whether code that a frame record leads to can be a caller. A function without a frame pointer may
// keep anything in that register, so the record may be false. A true caller is JIT code, or is in a
// file whose rule shows no sign that the function has yet to make its frame.
static bool can_have_called(const struct sj_cpu *cpu, const struct sj_code *code)
{
	struct sj_rule rule = code->rule;
	return has_rules(code) &&
	       (rule.kind != SJ_RULE_FROM_SP || (rule.ra_at && rule.size > cpu->word));
}

// Whether an address is in the copy of the stack. The maps cannot tell a stack from JIT code, since
// both are anonymous memory.
static bool is_in_copy(const struct sj_stack *stack, uint64_t addr)
{
	return addr - stack->start < sj_cursor_left(&stack->bytes);
}

// On one stack, only the kernel's frame lies between a signal handler and what it interrupted.
static bool is_on_other_stack(const struct sj_stack *stack, uint64_t interrupted_sp)
{
	const uint64_t largest_signal_frame = 16 << 10;
	return interrupted_sp - stack->start > sj_cursor_left(&stack->bytes) + largest_signal_frame;
}

// On success the walker is at the caller. A call may be a function's last instruction, so the
// byte before the return address is looked up.
static enum symjet_result move_to_caller(struct walker *walker, enum sj_stepped *step)
{
	const struct sj_walk *walk = walker->walk;
	enum arrival arrival = walker->code.rule.interrupts ? INTERRUPTED : BY_RULE;
	if (!sj_is_known(&walker->registers, walker->cpu->sp))
		recover_sp(walker);
	*step = step_by_kind(walker, &arrival);
	if (*step != SJ_STEPPED)
		return SYMJET_OK;
	uint64_t *pc = &walker->registers.at[walker->cpu->pc];
	*pc = without_signature(walker, *pc);
	struct sj_code code;
	SJ_TRY(walk->find(walk->context, *pc - (arrival != INTERRUPTED), &code));
	if (!*pc && arrival == BY_RULE)
		*step = SJ_NO_CALLER;
	else if (!makes_progress(walker, arrival) || code.kind == SJ_CODE_UNMAPPED ||
		 (code.kind == SJ_CODE_JIT && is_in_copy(&walk->stack, *pc)))
		*step = SJ_NO_WAY;
	else if (arrival >= BY_RECORD && !can_have_called(walker->cpu, &code)) {
		*step = SJ_NO_WAY;
		walker->refused = code;
	} else {
		walker->arrival = arrival;
		walker->code = code;
		walker->has_left_stack |=
			arrival == INTERRUPTED && is_on_other_stack(&walk->stack, walker->floor);
	}
	return SYMJET_OK;
}

static enum sj_walk_end end_of(const struct walker *walker, enum sj_stepped step)
{
	if (step == SJ_NO_CALLER)
		return SJ_WALK_WHOLE;
	if (walker->code.rule.kind == SJ_RULE_SWITCHES || walker->has_left_stack)
		return SJ_WALK_OTHER_STACK;
	return step == SJ_BEYOND_COPY ? SJ_WALK_SHORT_COPY : SJ_WALK_NO_RULES;
}

static enum symjet_result walk_once(const struct sj_walk *walk, bool is_plain,
				    struct sj_walked *walked, enum sj_stepped *step)
{
	const struct sj_cpu *cpu = walk->stack.cpu;
	struct walker walker = {walk, cpu, is_plain, *walk->registers,
				.floor = walk->registers->at[cpu->sp]};
	size_t most_rows = sj_walk_most_rows(sj_cursor_left(&walk->stack.bytes));
	uint32_t rows = 0;
	SJ_TRY(walk->find(walk->context, walker.registers.at[cpu->pc], &walker.code));
	do {
		// Nothing called a signal's trampoline: its address is that of its first
		// instruction.
		bool is_caller = walker.arrival != INTERRUPTED && !walker.code.rule.interrupts;
		walk->addrs[rows] = walker.registers.at[cpu->pc];
		walk->flags[rows++] = SYMJET_ADDR_USER | (is_caller ? SYMJET_ADDR_RETURN : 0);
		*step = SJ_NO_WAY;
		if (has_rules(&walker.code) && rows < most_rows)
			SJ_TRY(move_to_caller(&walker, step));
	} while (*step == SJ_STEPPED);
	const struct sj_code *last =
		walker.refused.kind == SJ_CODE_WITHOUT_FILE ? &walker.refused : &walker.code;
	*walked = (struct sj_walked){.rows = rows, .dso = last->dso};
	walked->end = has_rules(last) ? end_of(&walker, *step) : SJ_WALK_NO_FILE;
	return SYMJET_OK;
}

enum symjet_result sj_walk(const struct sj_walk *walk, bool is_plain, struct sj_walked *walked)
{
	enum sj_stepped step;
	SJ_TRY(walk_once(walk, is_plain, walked, &step));
	return step == SJ_LACKS_REGISTER && !is_plain ? walk_once(walk, true, walked, &step)
						      : SYMJET_OK;
}
