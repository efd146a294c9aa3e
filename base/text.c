#include "base/text.h"

#include "base/digits.h"

const uint8_t sj_digit_values[256] = {
	['0'] = 1, 2,  3,  4,  5,  6,          7,  8,  9,  10, ['A'] = 11,
	12,        13, 14, 15, 16, ['a'] = 11, 12, 13, 14, 15, 16,
};

void sj_text_trim(struct sj_text *text)
{
	sj_text_take(text, "\xef\xbb\xbf");
	sj_text_blanks(text);
	while (text->end > text->at && sj_is_blank(text->end[-1]))
		text->end--;
}

struct sj_text sj_text_word(struct sj_text *text)
{
	struct sj_text word = {text->at, text->at};
	while (word.end < text->end && !sj_is_blank(*word.end))
		word.end++;
	text->at = word.end;
	sj_text_blanks(text);
	return word;
}

bool sj_text_hex(struct sj_text *text, uint64_t *value)
{
	const char *at = text->at;
	if (sj_text_has_hex_prefix(*text))
		at += 2;
	const char *first = at;
	uint64_t sum = 0;
	for (uint32_t eight; !(sum >> 32) && text->end - at >= 8 && take_eight(at, &eight); at += 8)
		sum = sum << 32 | eight;
	for (unsigned digit; at < text->end && (digit = sj_digit_values[(uint8_t)*at]); at++) {
		if (sum >> 60)
			return false;
		sum = sum << 4 | (digit - 1);
	}
	if (at == first)
		return false;
	text->at = at;
	*value = sum;
	return true;
}

bool sj_text_decimal(struct sj_text *text, uint64_t *value)
{
	const char *at = text->at;
	uint64_t sum = 0;
	for (; at < text->end && *at >= '0' && *at <= '9'; at++)
		if (__builtin_mul_overflow(sum, 10, &sum) ||
		    __builtin_add_overflow(sum, *at - '0', &sum))
			return false;
	if (at == text->at)
		return false;
	text->at = at;
	*value = sum;
	return true;
}

bool sj_text_is_utf16(struct sj_text text)
{
	return sj_text_take(&text, "\xff\xfe") || sj_text_take(&text, "\xfe\xff");
}
