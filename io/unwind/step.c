#include "io/unwind/step.h"

#include "io/unwind/expression.h"

// Loads a saved register from its slot. In an epilogue the register may have been popped while the
// rules still name the slot. The slot then lies just below the copy of the stack, and the register
// itself has the value.
static enum sj_stepped load_saved(const struct sj_stack *stack,
				  const struct sj_registers *registers, unsigned number,
				  uint64_t addr, uint64_t *value)
{
	const uint64_t largest_save_area = 64 << 10;
	addr = sj_cpu_wrap(stack->cpu, addr);
	if (addr >= stack->start || stack->start - addr > largest_save_area ||
	    number == stack->cpu->pc)
		return sj_stack_read(stack, addr, value);
	*value = registers->at[number];
	return sj_is_known(registers, number) ? SJ_STEPPED : SJ_LACKS_REGISTER;
}

static enum sj_stepped add_to_register(const struct sj_stack *stack,
				       const struct sj_registers *registers, uint32_t number,
				       int64_t offset, uint64_t *value)
{
	if (!sj_is_known(registers, number))
		return SJ_LACKS_REGISTER;
	*value = sj_cpu_wrap(stack->cpu, registers->at[number] + (uint64_t)offset);
	return SJ_STEPPED;
}

static enum sj_stepped find_cfa(const struct sj_cfi_value *cfa, const struct sj_stack *stack,
				const struct sj_registers *registers, uint64_t *value)
{
	if (cfa->how == SJ_CFI_IN_REGISTER)
		return add_to_register(stack, registers, cfa->number, cfa->offset, value);
	return cfa->how == SJ_CFI_IS_EXPRESSION ? sj_evaluate(cfa, stack, registers, NULL, value)
						: SJ_NO_WAY;
}

static enum sj_stepped find_register(const struct sj_cfi_row *row, unsigned number, uint64_t cfa,
				     const struct sj_stack *stack,
				     const struct sj_registers *registers, uint64_t *value)
{
	const struct sj_cfi_value *place = &row->values.registers[number];
	switch (place->how) {
	case SJ_CFI_UNCHANGED:
		return number == stack->cpu->pc
			       ? SJ_NO_WAY
			       : add_to_register(stack, registers, number, 0, value);
	case SJ_CFI_AT_OFFSET:
		return load_saved(stack, registers, number, cfa + (uint64_t)place->offset, value);
	case SJ_CFI_IS_OFFSET:
		*value = sj_cpu_wrap(stack->cpu, cfa + (uint64_t)place->offset);
		return SJ_STEPPED;
	case SJ_CFI_IN_REGISTER:
		return add_to_register(stack, registers, place->number, 0, value);
	case SJ_CFI_AT_EXPRESSION:
		SJ_TRY_STEP(sj_evaluate(place, stack, registers, &cfa, value));
		// After `leave` in a function that realigns its stack, gcc's rule for the frame
		// pointer still goes by that register, and so leads out of the frame.
		if (number == stack->cpu->fp && !row->cie->is_signal &&
		    (*value >= cfa || *value < stack->start))
			return add_to_register(stack, registers, number, 0, value);
		return load_saved(stack, registers, number, *value, value);
	case SJ_CFI_IS_EXPRESSION:
		return sj_evaluate(place, stack, registers, &cfa, value);
	default:
		return SJ_LACKS_REGISTER;
	}
}

enum sj_stepped sj_step_by_row(const struct sj_cfi_row *row, const struct sj_stack *stack,
			       struct sj_registers *registers)
{
	const struct sj_cpu *cpu = stack->cpu;
	const struct sj_cfi_value *places = row->values.registers;
	if (row->cie->ra_column >= SJ_REGISTERS)
		return SJ_NO_WAY;
	unsigned ra = (unsigned)row->cie->ra_column;
	if (places[ra].how == SJ_CFI_UNDEFINED)
		return SJ_NO_CALLER;
	uint64_t cfa, value;
	SJ_TRY_STEP(find_cfa(&row->values.cfa, stack, registers, &cfa));
	struct sj_registers caller = {0};
	value = cfa;
	if (places[cpu->sp].how != SJ_CFI_UNCHANGED)
		SJ_TRY_STEP(find_register(row, cpu->sp, cfa, stack, registers, &value));
	sj_set_register(&caller, cpu->sp, value);
	for (unsigned i = 0; i < cpu->pc; i++) {
		bool may_last = places[i].how != SJ_CFI_UNCHANGED || cpu->preserved >> i & 1;
		if (i != ra && i != cpu->sp && may_last &&
		    find_register(row, i, cfa, stack, registers, &value) == SJ_STEPPED)
			sj_set_register(&caller, i, value);
	}
	SJ_TRY_STEP(find_register(row, ra, cfa, stack, registers, &value));
	sj_set_register(&caller, cpu->pc, value);
	*registers = caller;
	return SJ_STEPPED;
}

// False unless it is unchanged, or in a slot that a compact rule can name.
static bool compact_place(struct sj_cfi_value place, int16_t *at)
{
	*at = (int16_t)(place.how == SJ_CFI_AT_OFFSET ? place.offset : 0);
	return place.how == SJ_CFI_UNCHANGED || (*at && *at == place.offset);
}

struct sj_rule sj_rule_of_row(const struct sj_cfi_row *row, const struct sj_cpu *cpu)
{
	const struct sj_cfi_value *cfa = &row->values.cfa, *places = row->values.registers;
	struct sj_rule general = {.kind = SJ_RULE_GENERAL, .interrupts = row->cie->is_signal},
		       rule = general;
	if (row->cie->ra_column != cpu->ra)
		return general;
	if (places[cpu->ra].how == SJ_CFI_UNDEFINED)
		return (struct sj_rule){.kind = SJ_RULE_OUTERMOST};
	// The trampoline of AArch64's vDSO before Linux 5.8. Its rules skip the interrupted
	// function.
	if (row->cie->is_signal && sj_has_link_register(cpu))
		return (struct sj_rule){.kind = SJ_RULE_ABSENT};
	if (cfa->how != SJ_CFI_IN_REGISTER || (cfa->number != cpu->sp && cfa->number != cpu->fp) ||
	    cfa->offset < 0 || cfa->offset > SJ_RULE_MOST_SIZE ||
	    places[cpu->sp].how != SJ_CFI_UNCHANGED ||
	    !compact_place(places[cpu->fp], &rule.fp_at) ||
	    !compact_place(places[cpu->ra], &rule.ra_at) ||
	    (!rule.ra_at && !sj_has_link_register(cpu)))
		return general;
	rule.kind = cfa->number == cpu->sp ? SJ_RULE_FROM_SP : SJ_RULE_FROM_FP;
	rule.size = (uint32_t)cfa->offset;
	return rule;
}

enum sj_stepped sj_step_by_rule(struct sj_rule rule, const struct sj_stack *stack,
				struct sj_registers *registers)
{
	const struct sj_cpu *cpu = stack->cpu;
	uint64_t cfa, ra, fp = registers->at[cpu->fp];
	SJ_TRY_STEP(add_to_register(stack, registers,
				    rule.kind == SJ_RULE_FROM_SP ? cpu->sp : cpu->fp, rule.size,
				    &cfa));
	SJ_TRY_STEP(rule.ra_at
			    ? load_saved(stack, registers, cpu->ra, cfa + (uint64_t)rule.ra_at, &ra)
			    : add_to_register(stack, registers, cpu->ra, 0, &ra));
	bool has_fp = rule.fp_at ? load_saved(stack, registers, cpu->fp, cfa + (uint64_t)rule.fp_at,
					      &fp) == SJ_STEPPED
				 : sj_is_known(registers, cpu->fp) && !rule.loses_fp;
	registers->known = has_fp ? sj_register_bit(cpu->fp) : 0;
	registers->at[cpu->fp] = fp;
	sj_set_register(registers, cpu->sp, cfa);
	sj_set_register(registers, cpu->pc, ra);
	return SJ_STEPPED;
}

enum sj_stepped sj_step_by_signal(struct sj_rule rule, const struct sj_stack *stack,
				  struct sj_registers *registers)
{
	const struct sj_cpu *cpu = stack->cpu;
	uint64_t context, value;
	SJ_TRY_STEP(add_to_register(stack, registers, cpu->sp, rule.size, &context));
	for (size_t i = 0; i < cpu->context_size; i++) {
		SJ_TRY_STEP(sj_stack_read(stack, context + i * cpu->word, &value));
		if (cpu->context[i] < SJ_REGISTERS)
			sj_set_register(registers, cpu->context[i], value);
	}
	return SJ_STEPPED;
}

enum sj_stepped sj_step_by_record(const struct sj_stack *stack, struct sj_registers *registers)
{
	const struct sj_cpu *cpu = stack->cpu;
	uint64_t record, fp, ra;
	SJ_TRY_STEP(add_to_register(stack, registers, cpu->fp, 0, &record));
	if (record % cpu->word ||
	    (sj_is_known(registers, cpu->sp) && record < registers->at[cpu->sp]))
		return SJ_NO_WAY;
	SJ_TRY_STEP(sj_stack_read(stack, record, &fp));
	SJ_TRY_STEP(sj_stack_read(stack, record + cpu->word, &ra));
	registers->known = 0;
	sj_set_register(registers, cpu->fp, fp);
	sj_set_register(registers, cpu->pc, ra);
	if (!sj_has_link_register(cpu))
		sj_set_register(registers, cpu->sp, record + 2 * (uint64_t)cpu->word);
	return SJ_STEPPED;
}
