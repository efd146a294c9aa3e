#include "io/unwind/cfi_rows.h"

// DW_CFA_*. The last three hold an operand in their low six bits.
enum {
	NOP = 0x00,
	SET_LOC = 0x01,
	ADVANCE_LOC1 = 0x02,
	ADVANCE_LOC2 = 0x03,
	ADVANCE_LOC4 = 0x04,
	OFFSET_EXTENDED = 0x05,
	RESTORE_EXTENDED = 0x06,
	UNDEFINED = 0x07,
	SAME_VALUE = 0x08,
	REGISTER = 0x09,
	REMEMBER_STATE = 0x0a,
	RESTORE_STATE = 0x0b,
	DEF_CFA = 0x0c,
	DEF_CFA_REGISTER = 0x0d,
	DEF_CFA_OFFSET = 0x0e,
	DEF_CFA_EXPRESSION = 0x0f,
	EXPRESSION = 0x10,
	OFFSET_EXTENDED_SF = 0x11,
	DEF_CFA_SF = 0x12,
	DEF_CFA_OFFSET_SF = 0x13,
	VAL_OFFSET = 0x14,
	VAL_OFFSET_SF = 0x15,
	VAL_EXPRESSION = 0x16,
	NEGATE_RA_STATE_WITH_PC = 0x2c,
	NEGATE_RA_STATE = 0x2d,
	GNU_ARGS_SIZE = 0x2e,
	GNU_NEGATIVE_OFFSET_EXTENDED = 0x2f,
	ADVANCE_LOC = 0x40,
	OFFSET = 0x80,
	RESTORE = 0xc0,
	OPERAND = 0x3f,
};

static int64_t scaled(const struct sj_cfi_rows *rows, uint64_t factor)
{
	return (int64_t)(factor * (uint64_t)rows->row.cie->data_unit);
}

static uint32_t take_register(struct sj_cursor *program)
{
	uint64_t number = sj_take_uleb(program);
	return (uint32_t)SJ_MIN(number, UINT32_MAX);
}

static struct sj_cfi_value take_expression(struct sj_cursor *program, enum sj_cfi_how how)
{
	uint64_t size = sj_take_uleb(program);
	return (struct sj_cfi_value){how, (uint32_t)size, .expression = sj_take(program, size)};
}

// For the instructions that begin with a register's number, which has been taken.
static struct sj_cfi_value take_value(struct sj_cfi_rows *rows, uint8_t code, uint32_t number)
{
	struct sj_cursor *program = &rows->program;
	enum sj_cfi_how how =
		code == VAL_OFFSET || code == VAL_OFFSET_SF ? SJ_CFI_IS_OFFSET : SJ_CFI_AT_OFFSET;
	switch (code) {
	case OFFSET:
	case OFFSET_EXTENDED:
	case VAL_OFFSET:
		return (struct sj_cfi_value){how, .offset = scaled(rows, sj_take_uleb(program))};
	case OFFSET_EXTENDED_SF:
	case VAL_OFFSET_SF:
		return (struct sj_cfi_value){
			how, .offset = scaled(rows, (uint64_t)sj_take_sleb(program))};
	case GNU_NEGATIVE_OFFSET_EXTENDED:
		return (struct sj_cfi_value){how, .offset = scaled(rows, -sj_take_uleb(program))};
	case RESTORE:
	case RESTORE_EXTENDED:
		return rows->initial.registers[number < SJ_REGISTERS ? number : 0];
	case UNDEFINED:
		return (struct sj_cfi_value){.how = SJ_CFI_UNDEFINED};
	case SAME_VALUE:
		return (struct sj_cfi_value){.how = SJ_CFI_UNCHANGED};
	case REGISTER:
		return (struct sj_cfi_value){SJ_CFI_IN_REGISTER, take_register(program),
					     .offset = 0};
	case EXPRESSION:
		return take_expression(program, SJ_CFI_AT_EXPRESSION);
	case VAL_EXPRESSION:
		return take_expression(program, SJ_CFI_IS_EXPRESSION);
	default:
		sj_take(program, UINT64_MAX);
		return (struct sj_cfi_value){0};
	}
}

// Vector registers and the like do not lead to a caller.
static void set_register(struct sj_cfi_rows *rows, uint8_t code, uint32_t number)
{
	struct sj_cfi_value value = take_value(rows, code, number);
	if (number < SJ_REGISTERS)
		rows->row.values.registers[number] = value;
}

// False unless the code is about the CFA.
static bool set_cfa(struct sj_cfi_rows *rows, uint8_t code)
{
	struct sj_cursor *program = &rows->program;
	struct sj_cfi_value *cfa = &rows->row.values.cfa;
	bool sets_both = code == DEF_CFA || code == DEF_CFA_SF;
	if (code == DEF_CFA_EXPRESSION) {
		*cfa = take_expression(program, SJ_CFI_IS_EXPRESSION);
		return true;
	}
	if (!sets_both && code != DEF_CFA_REGISTER && code != DEF_CFA_OFFSET &&
	    code != DEF_CFA_OFFSET_SF)
		return false;
	cfa->how =
		sets_both || cfa->how == SJ_CFI_IN_REGISTER ? SJ_CFI_IN_REGISTER : SJ_CFI_UNDEFINED;
	if (sets_both || code == DEF_CFA_REGISTER)
		cfa->number = take_register(program);
	if (code == DEF_CFA || code == DEF_CFA_OFFSET)
		cfa->offset = (int64_t)sj_take_uleb(program);
	else if (code != DEF_CFA_REGISTER)
		cfa->offset = scaled(rows, (uint64_t)sj_take_sleb(program));
	return true;
}

static void advance(struct sj_cfi_rows *rows, uint64_t units)
{
	uint64_t distance, left = rows->end - rows->row.start;
	bool overflows = __builtin_mul_overflow(units, rows->row.cie->code_unit, &distance);
	rows->row.end = rows->row.start + (overflows ? left : SJ_MIN(distance, left));
}

static void set_location(struct sj_cfi_rows *rows)
{
	const struct sj_cie *cie = rows->row.cie;
	uint64_t addr = sj_cfi_take_addr(rows->cfi, cie, &rows->program, cie->encoding);
	rows->program.overrun |= addr < rows->row.start;
	rows->row.end = SJ_MIN(addr, rows->end);
}

// Damage overruns the program.
static void run_instruction(struct sj_cfi_rows *rows)
{
	struct sj_cursor *program = &rows->program;
	uint8_t byte = sj_take_u8(program), code = byte > OPERAND ? byte & ~OPERAND : byte;
	switch (code) {
	case ADVANCE_LOC:
		advance(rows, byte & OPERAND);
		break;
	case ADVANCE_LOC1:
		advance(rows, sj_take_u8(program));
		break;
	case ADVANCE_LOC2:
		advance(rows, sj_take_u16(program));
		break;
	case ADVANCE_LOC4:
		advance(rows, sj_take_u32(program));
		break;
	case SET_LOC:
		set_location(rows);
		break;
	case OFFSET:
	case RESTORE:
		set_register(rows, code, byte & OPERAND);
		break;
	case REMEMBER_STATE:
		if (!(program->overrun |= rows->remembered_count == SJ_CFI_MOST_REMEMBERED))
			rows->remembered[rows->remembered_count++] = rows->row.values;
		break;
	case RESTORE_STATE:
		if (!(program->overrun |= !rows->remembered_count))
			rows->row.values = rows->remembered[--rows->remembered_count];
		break;
	case GNU_ARGS_SIZE:
		sj_take_uleb(program);
		break;
	// These say whether pointer authentication has signed the return address. The walk takes
	// the signature off every return address, so they do not matter.
	case NEGATE_RA_STATE:
	case NEGATE_RA_STATE_WITH_PC:
	case NOP:
		break;
	default:
		if (!set_cfa(rows, code))
			set_register(rows, code, take_register(program));
	}
}

static bool has_more(const struct sj_cursor *program)
{
	return sj_cursor_left(program) && !program->overrun;
}

void sj_cfi_rows_begin(struct sj_cfi_rows *rows, const struct sj_cfi *cfi, const struct sj_fde *fde)
{
	rows->row = (struct sj_cfi_row){fde->start, fde->start, .cie = &cfi->cies.at[fde->cie]};
	rows->cfi = cfi;
	rows->program = rows->row.cie->program;
	rows->end = fde->start + fde->size;
	rows->remembered_count = 0;
	rows->initial = rows->row.values;
	while (has_more(&rows->program))
		run_instruction(rows);
	rows->initial = rows->row.values;
	bool is_damaged = rows->program.overrun || rows->row.end != fde->start;
	rows->program = sj_cursor_of(cfi->section.at + fde->program_at, fde->program_size,
				     cfi->section.swap);
	rows->program.overrun = is_damaged;
}

bool sj_cfi_rows_next(struct sj_cfi_rows *rows)
{
	struct sj_cfi_row *row = &rows->row;
	row->start = row->end;
	if (row->start == rows->end)
		return false;
	while (row->end == row->start && has_more(&rows->program))
		run_instruction(rows);
	if (row->end == row->start)
		row->end = rows->end;
	return !rows->program.overrun;
}

bool sj_cfi_row_at(const struct sj_cfi *cfi, uint64_t addr, struct sj_cfi_row *row)
{
	const struct sj_fde *fde = sj_cfi_find(cfi, addr);
	if (!fde)
		return false;
	struct sj_cfi_rows rows;
	for (sj_cfi_rows_begin(&rows, cfi, fde); sj_cfi_rows_next(&rows);)
		if (addr < rows.row.end) {
			*row = rows.row;
			return true;
		}
	return false;
}
