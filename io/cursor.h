// A bounds-checked cursor over binary data of either byte order. Reading past the
// end gives zeros and sets `overrun`, so a parser checks once, when it is done.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define SJ_HOST_IS_BIG (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

struct sj_cursor {
	const char *at, *end;
	bool swap; // the data's byte order is not this machine's
	bool overrun;
};

static inline struct sj_cursor sj_cursor_of(const void *data, size_t size, bool swap)
{
	return (struct sj_cursor){data, (const char *)data + size, swap, false};
}

static inline size_t sj_cursor_left(const struct sj_cursor *cursor)
{
	return (size_t)(cursor->end - cursor->at);
}

// Consumes `size` bytes and returns them, or NULL.
static inline const char *sj_take(struct sj_cursor *cursor, uint64_t size)
{
	if (size > sj_cursor_left(cursor)) {
		cursor->at = cursor->end;
		cursor->overrun = true;
		return NULL;
	}
	cursor->at += size;
	return cursor->at - size;
}

#define SJ_DEFINE_TAKE(bits) \
	static inline uint##bits##_t sj_take_u##bits(struct sj_cursor *cursor) \
	{ \
		uint##bits##_t value = 0; \
		const char *bytes = sj_take(cursor, sizeof value); \
		if (bytes) \
			memcpy(&value, bytes, sizeof value); \
		return cursor->swap ? __builtin_bswap##bits(value) : value; \
	}

SJ_DEFINE_TAKE(16)
SJ_DEFINE_TAKE(32)
SJ_DEFINE_TAKE(64)

// Consumes a string and its NUL. "" if it has none.
static inline const char *sj_take_string(struct sj_cursor *cursor)
{
	const char *string = sj_take(cursor, strnlen(cursor->at, sj_cursor_left(cursor)) + 1);
	return string ? string : "";
}

static inline uint8_t sj_take_u8(struct sj_cursor *cursor)
{
	const char *byte = sj_take(cursor, 1);
	return byte ? (uint8_t)*byte : 0;
}

// LEB128 has seven bits in each byte, the least significant first. Bits past the 64th are dropped.
// `*width` gets the number of bits read, and stops growing once it has passed 64.
static inline uint64_t sj_take_leb(struct sj_cursor *cursor, unsigned *width)
{
	uint64_t value = 0;
	uint8_t byte;
	*width = 0;
	do {
		byte = sj_take_u8(cursor);
		if (*width < 64) {
			value |= (uint64_t)(byte & 0x7f) << *width;
			*width += 7;
		}
	} while (byte & 0x80);
	return value;
}

static inline uint64_t sj_take_uleb(struct sj_cursor *cursor)
{
	// NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it is below `end`.
	if (__builtin_expect(cursor->at < cursor->end && !(*cursor->at & 0x80), 1))
		return (uint8_t)*cursor->at++;
	unsigned width;
	return sj_take_leb(cursor, &width);
}

static inline int64_t sj_take_sleb(struct sj_cursor *cursor)
{
	unsigned width;
	uint64_t value = sj_take_leb(cursor, &width);
	uint64_t sign = width < 64 ? (uint64_t)1 << (width - 1) : 0;
	return (int64_t)((value ^ sign) - sign);
}
