// A seeded generator (SplitMix64) that gives the same numbers on every machine.
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct rng {
	uint64_t state; // the seed, at first
};

static inline uint64_t rng_next(struct rng *rng)
{
	uint64_t word = rng->state += 0x9e3779b97f4a7c15;
	word = (word ^ word >> 30) * 0xbf58476d1ce4e5b9;
	word = (word ^ word >> 27) * 0x94d049bb133111eb;
	return word ^ word >> 31;
}

static inline uint64_t rng_below(struct rng *rng, uint64_t limit)
{
	return rng_next(rng) % limit;
}

static inline bool rng_one_in(struct rng *rng, uint64_t count)
{
	return !rng_below(rng, count);
}
