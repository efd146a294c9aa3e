// The plain interpreter of call frame programs. It gives a function's rows: for each range of its
// code, where the CFA and each of the caller's registers are.
#pragma once

#include "io/unwind/cfi.h"
#include "io/unwind/cpu.h"

enum sj_cfi_how {
	SJ_CFI_UNCHANGED,
	SJ_CFI_UNDEFINED,
	SJ_CFI_AT_OFFSET, // from the CFA
	SJ_CFI_IS_OFFSET,
	SJ_CFI_IN_REGISTER, // plus `offset`, which only the CFA has
	SJ_CFI_AT_EXPRESSION,
	SJ_CFI_IS_EXPRESSION,
};

struct sj_cfi_value {
	enum sj_cfi_how how;
	uint32_t number; // of the register, or of bytes in the expression
	union {
		int64_t offset;
		const char *expression;
	};
};

struct sj_cfi_values {
	struct sj_cfi_value cfa, registers[SJ_REGISTERS];
};

struct sj_cfi_row {
	uint64_t start, end;
	const struct sj_cie *cie;
	struct sj_cfi_values values;
};

#define SJ_CFI_MOST_REMEMBERED 8

struct sj_cfi_rows {
	struct sj_cfi_row row;

	// The rest is for cfi_rows.c alone.
	const struct sj_cfi *cfi;
	struct sj_cursor program;
	uint64_t end;
	size_t remembered_count;
	struct sj_cfi_values initial, remembered[SJ_CFI_MOST_REMEMBERED];
};

void sj_cfi_rows_begin(struct sj_cfi_rows *rows, const struct sj_cfi *cfi,
		       const struct sj_fde *fde);

// Moves `row` on. False at the function's end, or where its program is damaged.
bool sj_cfi_rows_next(struct sj_cfi_rows *rows);

// False if there is none.
bool sj_cfi_row_at(const struct sj_cfi *cfi, uint64_t addr, struct sj_cfi_row *row);
