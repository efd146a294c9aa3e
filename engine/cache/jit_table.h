// One process's JIT code, as its own jitdump and perf map tell it. Each refresh reads only what
// was appended. Symbols are only ever added, so their numbers and names last. It has no lock.
#pragma once

#include "engine/cache/jit_lines.h"
#include "engine/locate/jit_place.h"

// A time that says nothing of which code was where.
#define SJ_UNKNOWN_TIME 0
// The same, for a query that gets its process's last maps.
#define SJ_ANY_PAST_TIME (UINT64_MAX - 1)

// What shows that a file has grown, or been replaced. Zero if it was missing.
struct sj_file_state {
	uint64_t inode, size, ctime;
};

struct sj_jit_source {
	struct sj_code_log log;
	struct sj_file_state seen;
	uint64_t read_to, mtime;
	uint64_t ends;   // a hash of the first and last bytes read, which a rewritten file loses
	bool is_damaged; // at `read_to`, so only a rewritten file is read again
	enum symjet_status status; // of an address that it does not name
};

// A perf map has no times, but its lines are in time order. A milestone says that the first `lines`
// lines had been written by `time`.
struct sj_milestone {
	uint64_t time, lines;
};

struct sj_jit_table {
	struct sj_code_store store;
	struct sj_jit_source sources[SJ_JIT_FILES];
	struct sj_jit_lines lines;
	bool wants_lines;       // so each refresh reads them
	bool is_on_other_clock; // the jitdump's times cannot be compared with those of queries
	bool has_parent;        // which may name the same addresses
	uint64_t map_rewrites;
	struct sj_times map_whole;              // when all its lines had been written
	SJ_VEC(struct sj_milestone) milestones; // ascending in both
	char *problem;
};

void sj_jit_table_init(struct sj_jit_table *table, const struct sj_search *search,
		       bool is_on_other_clock);
void sj_jit_table_deinit(struct sj_jit_table *table);

// Both fail only on a passing fault.
enum symjet_result sj_jit_table_is_stale(const struct sj_jit_table *table,
					 const struct sj_jit_place *place, bool *is_stale);
enum symjet_result sj_jit_table_refresh(struct sj_jit_table *table,
					const struct sj_jit_place *place);

// An estimate.
size_t sj_jit_table_bytes(const struct sj_jit_table *table);

struct sj_naming {
	const struct sj_code *code; // NULL if there is none, or several
	bool is_ambiguous;
	// The code is known to have been announced by the time asked about. Of a line of a perf
	// map, that is found out only if another might name the address.
	bool is_sure;
	uint64_t written_at; // its file's mtime, if it is the last record there; else 0
};

struct sj_naming sj_jit_table_find(const struct sj_jit_table *table, uint64_t addr, uint64_t time);

// Whether sj_jit_table_find() gives the same at all times from `time` on, but for
// SJ_ANY_PAST_TIME. It may say no in doubt.
bool sj_jit_table_lasts(const struct sj_jit_table *table, uint64_t addr, uint64_t time);

// How many lines of the perf map a sample at `addr` shows to have been written: code runs only
// once it is announced. 0 unless a single name was ever given to that address.
uint64_t sj_jit_table_lines_shown(const struct sj_jit_table *table, uint64_t addr);
