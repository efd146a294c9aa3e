// This machine's clocks, in nanoseconds unless the name says otherwise.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#define SJ_MILLISECOND UINT64_C(1000000)
#define SJ_SECOND UINT64_C(1000000000)

static inline uint64_t sj_nanoseconds(struct timespec time)
{
	return (uint64_t)time.tv_sec * SJ_SECOND + (uint64_t)time.tv_nsec;
}

static inline uint64_t sj_clock_now(clockid_t clock)
{
	struct timespec now;
	clock_gettime(clock, &now);
	return sj_nanoseconds(now);
}

// A clock that is cheap to read.
static inline uint64_t sj_coarse_ms(void)
{
	return sj_clock_now(CLOCK_MONOTONIC_COARSE) / SJ_MILLISECOND;
}

// How far perf's default clock is ahead of CLOCK_MONOTONIC. False where this process may
// not ask. Measuring takes some 20 ms, so one result serves for a minute.
bool sj_perf_clock_lead(int64_t *lead);
