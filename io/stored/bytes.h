// Writing the numbers of a stored index, and reading them in its byte order.
#pragma once

#include "base/vec.h"
#include "io/cursor.h"

// Appends to `bytes`. Once memory has run out it does nothing, so a writer checks once, when it is
// done.
struct sj_pen {
	sj_bytes *bytes;
	bool has_failed;
};

static inline void sj_put(struct sj_pen *pen, const void *data, size_t size)
{
	pen->has_failed |= !sj_bytes_append(pen->bytes, data, size);
}

static inline void sj_put_uleb(struct sj_pen *pen, uint64_t value)
{
	sj_bytes *bytes = pen->bytes;
	if ((pen->has_failed |= !sj_vec_reserve(bytes, 10)))
		return;
	char *at = bytes->at + bytes->count;
	for (; value >= 0x80; value >>= 7)
		*at++ = (char)(value | 0x80);
	*at++ = (char)value;
	bytes->count = (size_t)(at - bytes->at);
}

// Little-endian.
static inline void sj_put_fixed(struct sj_pen *pen, uint64_t value, size_t size)
{
	uint64_t little = SJ_HOST_IS_BIG ? __builtin_bswap64(value) : value;
	sj_put(pen, &little, size);
}

static inline struct sj_cursor sj_stored_cursor(const void *data, size_t size)
{
	return sj_cursor_of(data, size, SJ_HOST_IS_BIG);
}

// Takes a LEB128 number. A number above `most` overruns the cursor, and gives 0.
static inline uint64_t sj_take_at_most(struct sj_cursor *cursor, uint64_t most)
{
	uint64_t value = sj_take_uleb(cursor);
	if (__builtin_expect(value <= most, 1))
		return value;
	sj_take(cursor, UINT64_MAX);
	return 0;
}
