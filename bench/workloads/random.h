// A seeded generator (SplitMix64), so that every run draws the same addresses.
#pragma once

#include <math.h>
#include <stdint.h>

static inline uint64_t random_next(uint64_t *state)
{
	uint64_t bits = *state += 0x9e3779b97f4a7c15;
	bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
	bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
	return bits ^ bits >> 31;
}

static inline uint64_t random_below(uint64_t *state, uint64_t count)
{
	return random_next(state) % count;
}

// A permutation of the numbers below `count`, which must be less than this prime.
static inline uint64_t scatter(uint64_t index, uint64_t count)
{
	return (index + 1) * 2654435761 % count;
}

// Zipf's law: the nth most likely is drawn about 1/n as often as the first. The
// likely ones are scattered, as hot functions are.
static inline uint64_t random_skewed(uint64_t *state, uint64_t count)
{
	double fraction = (double)(random_next(state) >> 11) * 0x1p-53;
	return scatter((uint64_t)pow((double)count + 1, fraction) - 1, count);
}
