// A bound on the work that one file can ask for. Entries may share a list, a table or a name, so
// without it a small file could have one long thing read a million times.
#pragma once

#include <stdatomic.h>

#include "base/limits.h"
#include "base/result.h"

// What even the smallest file may ask for.
#define SJ_LEAST_EFFORT ((int64_t)(16 * SJ_MIB))

// One thread's share. Work is counted in bytes read.
struct sj_effort {
	_Atomic int64_t *left; // shared by all threads; only a count, which orders nothing
	uint64_t unbooked;
};

// Raises the bound for one more file. Real files need only two or three times their size.
static inline void sj_effort_allow(struct sj_effort *effort, uint64_t file_bytes)
{
	*effort->left += (int64_t)(64 * file_bytes);
}

static inline enum symjet_result sj_effort_book(struct sj_effort *effort)
{
	*effort->left -= (int64_t)effort->unbooked;
	effort->unbooked = 0;
	return *effort->left < 0
		       ? sj_fail(SYMJET_TOO_LARGE, "its entries share their data too often")
		       : SYMJET_OK;
}

static inline enum symjet_result sj_effort_spend(struct sj_effort *effort, uint64_t bytes)
{
	return (effort->unbooked += bytes) < 64 * SJ_KIB ? SYMJET_OK : sj_effort_book(effort);
}
