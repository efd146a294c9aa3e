#include "cli/stand_in/words.h"

#include <ctype.h>

#include "base/digits.h"
#include "cli/values.h"

bool may_be_symbol(struct sj_text word)
{
	return word.at < word.end && (isalpha((unsigned char)*word.at) || *word.at == '_');
}

bool read_unpadded_number(struct sj_text text, uint64_t *value)
{
	bool is_padded =
		sj_text_length(text) > 1 && text.at[0] == '0' && isdigit((unsigned char)text.at[1]);
	return !is_padded && read_number(text, value);
}

bool put_line_number(sj_bytes *out, uint32_t number)
{
	if (!sj_vec_reserve(out, 1 + 20 + DIGITS_SLACK))
		return false;
	out->count = (size_t)(put_short_decimal(PUT(out->at + out->count, ":"), number) - out->at);
	return true;
}
