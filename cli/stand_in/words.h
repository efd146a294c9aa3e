// Names and numbers, as both stand-ins read them in a question and write them in an answer.
#pragma once

#include "base/text.h"
#include "base/vec.h"

bool may_be_symbol(struct sj_text word);

// Decimal, or hex with 0x. A leading zero is refused: addr2line and llvm-symbolizer read such a
// number as octal, but it is most likely padded hex.
bool read_unpadded_number(struct sj_text text, uint64_t *value);

static inline bool is_mangled(const char *name)
{
	return sj_starts_with(name, "_Z") || sj_starts_with(name, "_R");
}

// These two are false when memory runs out. The second puts a colon first.
static inline bool put_literal(sj_bytes *out, const char *text)
{
	return sj_bytes_append(out, text, strlen(text));
}

bool put_line_number(sj_bytes *out, uint32_t number);
