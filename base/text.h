// A bounds-checked cursor over one line of text.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct sj_text {
	const char *at, *end;
};

// A hex digit's value plus one; 0 for any other byte.
extern const uint8_t sj_digit_values[256];

static inline struct sj_text sj_text_of(const char *string)
{
	return (struct sj_text){string, string + strlen(string)};
}

static inline size_t sj_text_length(struct sj_text text)
{
	return (size_t)(text.end - text.at);
}

static inline bool sj_is_blank(char c)
{
	return c == ' ' || c == '\t' || c == '\r';
}

// Consumes `prefix` if the text starts with it.
static inline bool sj_text_take(struct sj_text *text, const char *prefix)
{
	size_t length = strlen(prefix);
	if (sj_text_length(*text) < length || memcmp(text->at, prefix, length) != 0)
		return false;
	text->at += length;
	return true;
}

// Drops `suffix` if the text ends with it.
static inline bool sj_text_drop(struct sj_text *text, const char *suffix)
{
	size_t length = strlen(suffix);
	if (sj_text_length(*text) < length || memcmp(text->end - length, suffix, length) != 0)
		return false;
	text->end -= length;
	return true;
}

static inline bool sj_starts_with(const char *string, const char *prefix)
{
	return !strncmp(string, prefix, strlen(prefix));
}

static inline bool sj_ends_with(const char *string, const char *suffix)
{
	struct sj_text text = sj_text_of(string);
	return sj_text_drop(&text, suffix);
}

// Consumes blanks. False if there were none.
static inline bool sj_text_blanks(struct sj_text *text)
{
	const char *from = text->at;
	while (text->at < text->end && sj_is_blank(*text->at))
		text->at++;
	return text->at > from;
}

// Drops blanks at both ends, and a byte-order mark.
void sj_text_trim(struct sj_text *text);

// Consumes up to the next blank, and the blanks after that.
struct sj_text sj_text_word(struct sj_text *text);

// Whether it starts with 0x or 0X, and goes on.
static inline bool sj_text_has_hex_prefix(struct sj_text text)
{
	return text.end - text.at > 2 && text.at[0] == '0' &&
	       (text.at[1] == 'x' || text.at[1] == 'X');
}

// Consume a number. False, consuming nothing, if there is none or it overflows.
bool sj_text_hex(struct sj_text *text, uint64_t *value); // with or without 0x
bool sj_text_decimal(struct sj_text *text, uint64_t *value);

// Whether a file that starts with these bytes is UTF-16.
bool sj_text_is_utf16(struct sj_text text);
