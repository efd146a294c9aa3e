#include "dictionary.h"

#include <stdlib.h>
#include <string.h>

#define ESCAPE_LENGTH 4
#define HIGH_BITS UINT64_C(0x8080808080808080)

// The length of the well-formed sequence at `text`, or 0: table 3-7 of the Unicode standard.
static size_t sequence_length(const uint8_t *text, size_t available)
{
	uint8_t lead = text[0];
	if (lead < 0x80)
		return 1;
	size_t length = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
	if (lead < 0xc2 || lead > 0xf4 || length > available)
		return 0;
	uint8_t least = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
	uint8_t most = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
	if (text[1] < least || text[1] > most)
		return 0;
	for (size_t i = 2; i < length; i++)
		if ((text[i] & 0xc0) != 0x80)
			return 0;
	return length;
}

static size_t copy_escaped(char *out, const uint8_t *text, size_t length)
{
	static const char digits[] = "0123456789abcdef";
	char *next = out;
	for (size_t i = 0; i < length;) {
		size_t step = sequence_length(text + i, length - i);
		if (step) {
			memcpy(next, text + i, step);
			next += step;
			i += step;
		} else {
			*next++ = '\\';
			*next++ = 'x';
			*next++ = digits[text[i] >> 4];
			*next++ = digits[text[i++] & 15];
		}
	}
	return (size_t)(next - out);
}

// Whole words only, the last of which may overlap the one before.
static bool is_ascii(const char *text, size_t length)
{
	uint64_t seen = 0, word;
	if (length < sizeof word) {
		for (size_t i = 0; i < length; i++)
			seen |= (uint8_t)text[i];
		return !(seen & HIGH_BITS);
	}
	for (size_t i = 0; i < length; i += sizeof word) {
		memcpy(&word, text + SJ_MIN(i, length - sizeof word), sizeof word);
		seen |= word;
	}
	return !(seen & HIGH_BITS);
}

enum symjet_result sjpy_dictionary_add(struct sjpy_dictionary *dictionary, const char *text,
				       size_t length, struct sjpy_failure *failure, int32_t *index)
{
	if (length > (INT32_MAX - dictionary->size) / ESCAPE_LENGTH)
		return sjpy_fail(failure, SYMJET_TOO_LARGE,
				 "the distinct names of one call exceed 2 GiB: resolve fewer rows");
	if (!is_ascii(text, length)) {
		if (!sj_vec_reserve(&dictionary->escaped, ESCAPE_LENGTH * length))
			return sjpy_no_memory(failure);
		length = copy_escaped(dictionary->escaped.at, (const uint8_t *)text, length);
		text = dictionary->escaped.at;
	}
	size_t known = dictionary->strings.list.count;
	const struct sj_string *string = sj_strings_intern(&dictionary->strings, text, length);
	if (!string)
		return sjpy_no_memory(failure);
	if (string->number == known)
		dictionary->size += length;
	*index = (int32_t)string->number;
	return SYMJET_OK;
}

void sjpy_dictionary_copy(const struct sjpy_dictionary *dictionary, size_t first, int32_t *offsets,
			  char *bytes)
{
	offsets[0] = 0;
	for (size_t i = first; i < dictionary->strings.list.count; i++) {
		const struct sj_string *string = dictionary->strings.list.at[i];
		memcpy(bytes + offsets[i], string->text, string->length);
		offsets[i + 1] = offsets[i] + (int32_t)string->length;
	}
}

void sjpy_dictionary_deinit(struct sjpy_dictionary *dictionary)
{
	sj_strings_deinit(&dictionary->strings);
	free(dictionary->escaped.at);
}
