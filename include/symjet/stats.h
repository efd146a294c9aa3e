/* SPDX-License-Identifier: MIT */
/* Counters. */
#ifndef SYMJET_H
#error "include <symjet.h>"
#endif

struct symjet_stats {
	size_t size;
	uint64_t frames[SYMJET_FIRST_SYMBOL]; /* answers of symjet_resolve(), by status */
	/* The next six count for the whole cache. */
	uint64_t loads, failed_loads, evictions;
	uint64_t table_bytes; /* in memory now, names included */
	uint64_t name_bytes;  /* the names' share of that, for all but JIT tables */
	uint64_t symbols;     /* in those tables */
	uint64_t dsos, processes;
	uint64_t dropped_processes; /* by symjet_retire(), without an exit event */
	uint64_t garbage_bytes;     /* estimated: replaced, but readers may still see it */
	/* The next two count for the whole cache. */
	uint64_t line_bytes; /* the share of `table_bytes` that lines take */
	uint64_t compiled_units;
};

SYMJET_API enum symjet_result symjet_engine_stats(struct symjet_engine *engine,
						  struct symjet_stats *stats);
