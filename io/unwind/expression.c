#include "io/unwind/expression.h"

// DW_OP_*
enum {
	DEREF = 0x06,
	CONST1U = 0x08,
	CONST1S = 0x09,
	CONST2U = 0x0a,
	CONST2S = 0x0b,
	CONST4U = 0x0c,
	CONST4S = 0x0d,
	CONST8U = 0x0e,
	CONST8S = 0x0f,
	CONSTU = 0x10,
	CONSTS = 0x11,
	DUP = 0x12,
	DROP = 0x13,
	OVER = 0x14,
	PICK = 0x15,
	SWAP = 0x16,
	AND = 0x1a,
	MINUS = 0x1c,
	MUL = 0x1e,
	NEG = 0x1f,
	NOT = 0x20,
	OR = 0x21,
	PLUS = 0x22,
	PLUS_UCONST = 0x23,
	SHL = 0x24,
	SHR = 0x25,
	XOR = 0x27,
	BRA = 0x28,
	EQ = 0x29,
	GE = 0x2a,
	GT = 0x2b,
	LE = 0x2c,
	LT = 0x2d,
	NE = 0x2e,
	SKIP = 0x2f,
	LIT0 = 0x30,
	BREG0 = 0x70,
	BREGX = 0x92,
	NOP = 0x96,
	NUMBERED = 32, // literals and registers that have a code of their own
};

enum {
	MOST_DEPTH = 16,
	MOST_STEPS = 256, // since it can branch backwards
};

struct evaluation {
	const struct sj_stack *stack;
	const struct sj_registers *registers;
	const char *start;
	struct sj_cursor code; // which any fault overruns
	size_t depth;
	uint64_t values[MOST_DEPTH];
};

static void push(struct evaluation *evaluation, uint64_t value)
{
	if (!(evaluation->code.overrun |= evaluation->depth == MOST_DEPTH))
		evaluation->values[evaluation->depth++] =
			sj_cpu_wrap(evaluation->stack->cpu, value);
}

static uint64_t peek(struct evaluation *evaluation, size_t back)
{
	evaluation->code.overrun |= back >= evaluation->depth;
	return back < evaluation->depth ? evaluation->values[evaluation->depth - 1 - back] : 0;
}

static uint64_t pop(struct evaluation *evaluation)
{
	uint64_t value = peek(evaluation, 0);
	evaluation->depth -= evaluation->depth > 0;
	return value;
}

static uint64_t take_constant(struct sj_cursor *code, uint8_t operation)
{
	switch (operation) {
	case CONST1U:
		return sj_take_u8(code);
	case CONST1S:
		return (uint64_t)(int8_t)sj_take_u8(code);
	case CONST2U:
		return sj_take_u16(code);
	case CONST2S:
		return (uint64_t)(int16_t)sj_take_u16(code);
	case CONST4U:
		return sj_take_u32(code);
	case CONST4S:
		return (uint64_t)(int32_t)sj_take_u32(code);
	case CONST8U:
	case CONST8S:
		return sj_take_u64(code);
	case CONSTU:
		return sj_take_uleb(code);
	default:
		return (uint64_t)sj_take_sleb(code);
	}
}

static int64_t with_sign(const struct evaluation *evaluation, uint64_t value)
{
	return evaluation->stack->cpu->word == 4 ? (int32_t)value : (int64_t)value;
}

static uint64_t combine(struct evaluation *evaluation, uint8_t operation)
{
	uint64_t right = pop(evaluation), left = pop(evaluation);
	int order = SJ_ORDER(with_sign(evaluation, left), with_sign(evaluation, right));
	switch (operation) {
	case AND:
		return left & right;
	case OR:
		return left | right;
	case XOR:
		return left ^ right;
	case PLUS:
		return left + right;
	case MINUS:
		return left - right;
	case MUL:
		return left * right;
	case SHL:
		return right < 64 ? left << right : 0;
	case SHR:
		return right < 64 ? left >> right : 0;
	case EQ:
		return order == 0;
	case NE:
		return order != 0;
	case GE:
		return order >= 0;
	case GT:
		return order > 0;
	case LE:
		return order <= 0;
	case LT:
		return order < 0;
	default:
		evaluation->code.overrun = true;
		return 0;
	}
}

static void branch(struct evaluation *evaluation, bool is_taken)
{
	struct sj_cursor *code = &evaluation->code;
	int16_t distance = (int16_t)sj_take_u16(code);
	uint64_t target = (uint64_t)(code->at - evaluation->start + (is_taken ? distance : 0));
	code->at = evaluation->start;
	sj_take(code, target);
}

static enum sj_stepped push_register(struct evaluation *evaluation, uint64_t number)
{
	if (!sj_is_known(evaluation->registers, number))
		return SJ_LACKS_REGISTER;
	push(evaluation,
	     evaluation->registers->at[number] + (uint64_t)sj_take_sleb(&evaluation->code));
	return SJ_STEPPED;
}

static enum sj_stepped operate(struct evaluation *evaluation, uint8_t operation)
{
	struct sj_cursor *code = &evaluation->code;
	uint64_t value, below;
	switch (operation) {
	case BREGX:
		return push_register(evaluation, sj_take_uleb(code));
	case DEREF:
		SJ_TRY_STEP(sj_stack_read(evaluation->stack, pop(evaluation), &value));
		break;
	case DUP:
	case OVER:
	case PICK:
		value = peek(evaluation, operation == PICK ? sj_take_u8(code) : operation == OVER);
		break;
	case SWAP:
		below = pop(evaluation);
		value = pop(evaluation);
		push(evaluation, below);
		break;
	case NEG:
		value = -pop(evaluation);
		break;
	case NOT:
		value = ~pop(evaluation);
		break;
	case PLUS_UCONST:
		value = pop(evaluation);
		value += sj_take_uleb(code);
		break;
	case DROP:
		pop(evaluation);
		return SJ_STEPPED;
	case BRA:
	case SKIP:
		branch(evaluation, operation == SKIP || pop(evaluation));
		return SJ_STEPPED;
	case NOP:
		return SJ_STEPPED;
	default:
		if (operation >= BREG0 && operation < BREG0 + NUMBERED)
			return push_register(evaluation, (uint64_t)operation - BREG0);
		if (operation >= LIT0 && operation < LIT0 + NUMBERED)
			value = (uint64_t)operation - LIT0;
		else if (operation >= CONST1U && operation <= CONSTS)
			value = take_constant(code, operation);
		else
			value = combine(evaluation, operation);
	}
	push(evaluation, value);
	return SJ_STEPPED;
}

enum sj_stepped sj_evaluate(const struct sj_cfi_value *value, const struct sj_stack *stack,
			    const struct sj_registers *registers, const uint64_t *first,
			    uint64_t *result)
{
	struct evaluation evaluation = {
		stack, registers, value->expression,
		.code = sj_cursor_of(value->expression, value->number, stack->bytes.swap)};
	if (first)
		push(&evaluation, *first);
	for (size_t steps = 0; sj_cursor_left(&evaluation.code); steps++) {
		if (steps == MOST_STEPS || evaluation.code.overrun)
			return SJ_NO_WAY;
		SJ_TRY_STEP(operate(&evaluation, sj_take_u8(&evaluation.code)));
	}
	*result = pop(&evaluation);
	return evaluation.code.overrun ? SJ_NO_WAY : SJ_STEPPED;
}
