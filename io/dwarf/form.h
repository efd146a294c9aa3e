// The encodings of single values.
#pragma once

#include "io/cursor.h"
#include "io/dwarf/constants.h"

struct sj_dwarf_format {
	uint8_t version, address_size, offset_size;
};

struct sj_dwarf_value {
	union {
		uint64_t number;
		const char *text; // of DW_FORM_string
	};
	uint16_t form;
};

#define SJ_SIZE_VARIES UINT8_MAX

// In bytes. Unknown forms vary too.
uint8_t sj_form_size(struct sj_dwarf_format format, uint64_t form);

// A number of up to 8 bytes. A longer one is skipped, and gives 0.
static inline uint64_t sj_take_sized(struct sj_cursor *cursor, uint64_t size)
{
	switch (size) {
	case 1:
		return sj_take_u8(cursor);
	case 2:
		return sj_take_u16(cursor);
	case 3: {
		uint64_t first = sj_take_u8(cursor), rest = sj_take_u16(cursor);
		return cursor->swap == SJ_HOST_IS_BIG ? rest << 8 | first : first << 16 | rest;
	}
	case 4:
		return sj_take_u32(cursor);
	case 8:
		return sj_take_u64(cursor);
	default:
		sj_take(cursor, size);
		return 0;
	}
}

// A value of any form. A block gives 0, and an unknown form overruns the cursor.
struct sj_dwarf_value sj_take_value(struct sj_cursor *cursor, struct sj_dwarf_format format,
				    uint64_t form);

// The length that begins a unit or a table, which also tells how wide its offsets are.
static inline uint64_t sj_take_length(struct sj_cursor *cursor, uint8_t *offset_size)
{
	uint32_t length = sj_take_u32(cursor);
	*offset_size = length == UINT32_MAX ? 8 : 4;
	return length == UINT32_MAX ? sj_take_u64(cursor) : length;
}

// Consumes `size` bytes, and gives a cursor over them. Past the end, both are overrun.
static inline struct sj_cursor sj_take_part(struct sj_cursor *cursor, uint64_t size)
{
	const char *part = sj_take(cursor, size);
	return part ? sj_cursor_of(part, size, cursor->swap) : *cursor;
}
