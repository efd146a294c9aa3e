// Splitting a chunk into runs of rows that share their maps.
#pragma once

#include "index/routine_steps.h"

// Bit i is set if row `row + i` and the next may not share a run.
INLINE unsigned find_changes(const struct sj_columns *columns, size_t row)
{
	unsigned bits = columns->ids ? changes32(columns->ids + row, UINT32_MAX) : 0;
	bits |= columns->flags ? changes32(columns->flags + row, ~(uint32_t)SYMJET_ADDR_RETURN) : 0;
	bits |= columns->times ? changes64(columns->times + row) : 0;
	if (columns->addrs) {
		unsigned high = 0;
		for (unsigned i = 0; i <= 8; i++)
			high |= (unsigned)(columns->addrs[row + i] >= columns->kernel_start) << i;
		bits |= (high ^ high >> 1) & 0xff;
	}
	return bits;
}

static void find_runs(struct sj_chunk *chunk)
{
	const struct sj_columns columns = chunk->columns;
	const size_t pairs = chunk->count - 1;
	struct sj_run *run = chunk->runs;
	run->first = 0;
	for (size_t base = 0; base < pairs; base += 64) {
		// Too few rows for one comparison are each a run.
		uint64_t bits = pairs < 8 ? (1U << pairs) - 1 : 0;
		for (size_t row = base; pairs >= 8 && row < SJ_MIN(base + 64, pairs); row += 8) {
			size_t from = SJ_MIN(row, pairs - 8);
			bits |= (uint64_t)(find_changes(&columns, from) >> (row - from))
				<< (row - base);
		}
		for (; bits; bits &= bits - 1, run++)
			run->end = run[1].first =
				(uint16_t)(base + 1 + (size_t)__builtin_ctzll(bits));
	}
	run->end = (uint16_t)chunk->count;
	chunk->run_count = (size_t)(run + 1 - chunk->runs);
}
