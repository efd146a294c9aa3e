// Portable versions of some primitives of routine_steps.h. Only x86 has quicker ones.
#pragma once

#include <stdint.h>

static inline unsigned changes32(const uint32_t *values, uint32_t mask)
{
	unsigned bits = 0;
	for (unsigned i = 0; i < 8; i++)
		bits |= (unsigned)(((values[i] ^ values[i + 1]) & mask) != 0) << i;
	return bits;
}

static inline unsigned changes64(const uint64_t *values)
{
	unsigned bits = 0;
	for (unsigned i = 0; i < 8; i++)
		bits |= (unsigned)(values[i] != values[i + 1]) << i;
	return bits;
}
