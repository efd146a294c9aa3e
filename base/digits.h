// Reading and writing numbers and short strings, fast. Each write may scribble up to
// DIGITS_SLACK bytes past the end that it returns.
#pragma once

#include <endian.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define DIGITS_SLACK 32

#define PUT(out, literal) ((char *)memcpy(out, literal, sizeof(literal) - 1) + sizeof(literal) - 1)

// Eight hex digits, all at once, the most significant in the highest byte.
static inline uint64_t spread_hex(uint32_t value)
{
	const uint64_t ones = 0x0101010101010101;
	uint64_t x = value;
	x = (x | x << 16) & 0x0000ffff0000ffff;
	x = (x | x << 8) & 0x00ff00ff00ff00ff;
	x = (x | x << 4) & 15 * ones;
	return x + '0' * ones + ((x + 6 * ones) >> 4 & ones) * ('a' - '0' - 10);
}

// Reads eight bytes at once. False unless all are hex digits.
static inline bool take_eight(const char *text, uint32_t *value)
{
	const uint64_t ones = 0x0101010101010101;
	uint64_t x;
	memcpy(&x, text, sizeof x);
	x = be64toh(x);
	// Adding 0x80 - c sets a byte's top bit if the byte is at least c. So in `digits` and
	// `letters`, each byte's top bit says whether the byte is in that range.
	uint64_t lower = x | 0x20 * ones;
	uint64_t digits = (x + (0x80 - '0') * ones) & ~(x + (0x7f - '9') * ones);
	uint64_t letters = (lower + (0x80 - 'a') * ones) & ~(lower + (0x7f - 'f') * ones);
	if ((x | ~(digits | letters)) & 0x80 * ones)
		return false;
	x = (x & 15 * ones) + 9 * (x >> 6 & ones);
	x = (x | x >> 4) & 0x00ff00ff00ff00ff;
	x = (x | x >> 8) & 0x0000ffff0000ffff;
	*value = (uint32_t)(x | x >> 16);
	return true;
}

static inline unsigned hex_length(uint64_t value)
{
	unsigned bits = 64 - (unsigned)__builtin_clzll(value | 1);
	return (bits + 3) / 4;
}

static inline char *put_eight(char *out, uint32_t value)
{
	uint64_t digits = htobe64(spread_hex(value));
	return (char *)memcpy(out, &digits, sizeof digits) + sizeof digits;
}

// Without 0x.
static inline char *put_hex(char *out, uint64_t value)
{
	unsigned length = hex_length(value);
	value <<= 64 - 4 * length;
	put_eight(out, (uint32_t)(value >> 32));
	if (length > 8)
		put_eight(out + 8, (uint32_t)value);
	return out + length;
}

// Right-aligned in 16 columns.
static inline char *put_hex_padded(char *out, uint64_t value)
{
	static const char masks[33] =
		"\377\377\377\377\377\377\377\377\377\377\377\377\377\377\377\377";
	uint64_t halves[2] = {htobe64(spread_hex((uint32_t)(value >> 32))),
			      htobe64(spread_hex((uint32_t)value))},
		 leading[2];
	// A leading '0' is one bit away from a blank.
	memcpy(leading, masks + hex_length(value), sizeof leading);
	for (int i = 0; i < 2; i++)
		halves[i] ^= leading[i] & 0x1010101010101010;
	return (char *)memcpy(out, halves, sizeof halves) + sizeof halves;
}

// Right-aligned in at least `width` columns, 20 at most.
static inline char *put_decimal(char *out, uint64_t value, unsigned width, char padding)
{
	char digits[20 + DIGITS_SLACK], *end = digits + 20, *at = end;
	memset(digits, padding, sizeof digits);
	for (; value >= 100; value /= 100) {
		*--at = (char)('0' + value % 10);
		*--at = (char)('0' + value % 100 / 10);
	}
	*--at = (char)('0' + value % 10);
	if (value >= 10)
		*--at = (char)('0' + value / 10);
	at = at < end - width ? at : end - width;
	return (char *)memcpy(out, at, 20) + (end - at);
}

// As put_decimal() without padding. It is faster for up to four digits, and does not branch on how
// many there are.
static inline char *put_short_decimal(char *out, uint32_t value)
{
	if (value > 9999)
		return put_decimal(out, value, 0, ' ');
	// A digit in each byte, the first in the lowest. 103 / 1024 is a tenth, for values below
	// 100.
	uint32_t pairs = value / 100 | value % 100 << 16, tens = (pairs * 103 >> 10) & 0x000f000f,
		 digits = tens | (pairs - 10 * tens) << 8;
	unsigned zeros = (unsigned)__builtin_ctz(digits | 1U << 24) / 8;
	uint32_t text = htole32((digits | 0x30303030) >> 8 * zeros);
	return (char *)memcpy(out, &text, sizeof text) + sizeof text - zeros;
}

// `text` must have DIGITS_SLACK readable bytes past its end.
static inline char *put_padded_text(char *out, const char *text, size_t length)
{
	size_t done = 0;
	do
		memcpy(out + done, text + done, DIGITS_SLACK);
	while ((done += DIGITS_SLACK) < length);
	return out + length;
}
