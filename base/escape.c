#include "base/escape.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define INVALID UINT32_MAX

// Decodes one character, or gives INVALID for one byte.
static uint32_t decode(const uint8_t *bytes, size_t left, size_t *size)
{
	static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
	*size = 1;
	if (*bytes < 0x80)
		return *bytes;
	size_t count = *bytes >= 0xf0 ? 4 : *bytes >= 0xe0 ? 3 : 2;
	if (*bytes < 0xc0 || *bytes > 0xf4 || count > left)
		return INVALID;
	uint32_t code = *bytes & 0x7fU >> count;
	for (size_t i = 1; i < count; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return INVALID;
		code = code << 6 | (bytes[i] & 0x3f);
	}
	if (code < least[count] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
		return INVALID;
	*size = count;
	return code;
}

// Controls, line separators, marks that reorder text, and what XML forbids.
static bool is_unsafe(uint32_t code)
{
	return code < 0x20 || (code >= 0x7f && code <= 0x9f) ||
	       (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069) ||
	       code == 0xfffe || code == 0xffff || code == INVALID;
}

static const char *replacement(uint32_t code, enum sj_escape style)
{
	switch (code) {
	case '\\':
		return "\\\\";
	case '\t':
		return "\\t";
	case '\n':
		return "\\n";
	case '\r':
		return "\\r";
	case ';':
		return style == SJ_ESCAPE_FOLDED ? ":" : NULL;
	case '"':
		return style == SJ_ESCAPE_JSON ? "\\\"" : style == SJ_ESCAPE_XML ? "&quot;" : NULL;
	case '\'':
		return style == SJ_ESCAPE_XML ? "&#39;" : NULL;
	case '&':
		return style == SJ_ESCAPE_XML ? "&amp;" : NULL;
	case '<':
		return style == SJ_ESCAPE_XML ? "&lt;" : NULL;
	case '>':
		return style == SJ_ESCAPE_XML ? "&gt;" : NULL;
	default:
		return NULL;
	}
}

static char *put_code(char *out, const char *prefix, uint32_t code, int digits)
{
	out = mempcpy(out, prefix, 2);
	while (digits--)
		*out++ = "0123456789abcdef"[code >> 4 * digits & 15];
	return out;
}

typedef signed char block __attribute__((vector_size(16)));
typedef uint64_t block_halves __attribute__((vector_size(16)));

// Marks the bytes that any style but SJ_ESCAPE_XML may change. Those beyond ASCII are
// negative.
static inline block find_special(block bytes)
{
	return (bytes < ' ') | (bytes == 0x7f) | (bytes == '\\') | (bytes == '"') | (bytes == ';');
}

// Copies a text whose length is from `size` to twice `size`, as two parts that may overlap. Returns
// the copied bytes for find_special(), padded with letters, which need no escaping.
static inline block copy_short(char *out, const char *text, size_t length, size_t size)
{
	uint64_t head = 0x6161616161616161, tail = head;
	memcpy(&head, text, size);
	memcpy(&tail, text + length - size, size);
	memcpy(out, &head, size);
	memcpy(out + length - size, &tail, size);
	return (block)(block_halves){head, tail};
}

static inline block copy_block(char *out, const char *text)
{
	block bytes;
	memcpy(&bytes, text, sizeof bytes);
	memcpy(out, &bytes, sizeof bytes);
	return bytes;
}

// Copies the text unchanged, since nearly all names and paths need no escaping. False if this text
// may need some, and then `out` must be written again.
static inline bool copy_plain(char *out, const char *text, size_t length)
{
	block special;
	if (length >= sizeof(block)) {
		size_t last = length - sizeof(block);
		special = find_special(copy_block(out + last, text + last));
		for (size_t at = 0; at < last; at += sizeof(block))
			special |= find_special(copy_block(out + at, text + at));
	} else if (length >= 8) {
		special = find_special(copy_short(out, text, length, 8));
	} else if (length >= 4) {
		special = find_special(copy_short(out, text, length, 4));
	} else {
		return false;
	}
	block_halves halves = (block_halves)special;
	return !(halves[0] | halves[1]);
}

static __attribute__((noinline)) char *escape_characters(char *out, const char *text, size_t length,
							 enum sj_escape style)
{
	const uint8_t *bytes = (const uint8_t *)text;
	for (size_t at = 0, size; at < length; at += size) {
		uint32_t code = decode(bytes + at, length - at, &size);
		const char *other = replacement(code, style);
		if (other)
			out = mempcpy(out, other, strlen(other));
		else if (style == SJ_ESCAPE_JSON && is_unsafe(code))
			out = put_code(out, "\\u", code == INVALID ? 0xfffd : code, 4);
		else
			for (size_t i = at; i < at + size; i++)
				if (is_unsafe(code))
					out = put_code(out, "\\x", bytes[i], 2);
				else
					*out++ = text[i];
	}
	return out;
}

char *sj_escape(char *out, const char *text, size_t length, enum sj_escape style)
{
	if (style == SJ_ESCAPE_JSON)
		*out++ = '"';
	bool is_copied = style != SJ_ESCAPE_XML && copy_plain(out, text, length);
	out = is_copied ? out + length : escape_characters(out, text, length, style);
	if (style == SJ_ESCAPE_JSON)
		*out++ = '"';
	return out;
}

bool sj_append_escaped(sj_bytes *out, const char *string, enum sj_escape style)
{
	size_t length = strlen(string);
	if (!sj_vec_reserve(out, SJ_ESCAPED_MAX(length)))
		return false;
	out->count = (size_t)(sj_escape(out->at + out->count, string, length, style) - out->at);
	return true;
}

bool sj_append_format(sj_bytes *out, const char *format, ...)
{
	for (size_t room = 128;;) {
		if (!sj_vec_reserve(out, room))
			return false;
		va_list args;
		va_start(args, format);
		size_t length = (size_t)vsnprintf(out->at + out->count, room, format, args);
		va_end(args);
		if (length < room) {
			out->count += length;
			return true;
		}
		room = length + 1;
	}
}
