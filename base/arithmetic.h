// Names for the unsigned arithmetic that relies on masks or on wrapping around.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// The mask of one flag and all the lower ones.
#define SJ_FLAGS_UP_TO(last) (2 * (last)-1)

// `unit` is a power of two.
static inline uint64_t sj_round_up(uint64_t size, uint64_t unit)
{
	return (size + unit - 1) & ~(unit - 1);
}

// How far `position` is from the next multiple of `unit`, which is a power of two.
static inline uint64_t sj_padding(uint64_t position, uint64_t unit)
{
	return -position & (unit - 1);
}

// Whether 1 <= number <= last, in one comparison: 0 wraps around to the greatest value.
static inline bool sj_is_from_one_to(uint64_t number, uint64_t last)
{
	return number - 1 < last;
}

// Whether the `size` bytes from `start` on run past 2^64. They may end exactly there. `size` is
// not 0.
static inline bool sj_range_wraps(uint64_t start, uint64_t size)
{
	return size - 1 > UINT64_MAX - start;
}

// One less, but 0 stays 0.
static inline uint64_t sj_decrement_to_zero(uint64_t number)
{
	return number ? number - 1 : 0;
}

// The position of the highest bit that is set. `bits` is not 0.
static inline unsigned sj_highest_bit(uint32_t bits)
{
	return 31 - (unsigned)__builtin_clz(bits);
}

// The value of a two's complement number that has `width` bits, fewer than 64.
static inline int64_t sj_sign_extend(uint64_t bits, unsigned width)
{
	uint64_t sign = (uint64_t)1 << (width - 1);
	return (int64_t)((bits ^ sign) - sign);
}

// Zigzag coding numbers the integers in the order 0, -1, 1, -2, 2.
static inline int64_t sj_from_zigzag(uint64_t coded)
{
	return (int64_t)(coded >> 1 ^ -(coded & 1));
}
