// A build: the symbols that all copies of one file share. It is known by its build-id and a
// digest of what its symbols are read from, since renaming a function keeps the build-id.
#pragma once

#include "engine/cache/demangled.h"
#include "engine/cache/load.h"
#include "engine/cache/shared.h"
#include "engine/cache/sparse.h"
#include "engine/locate/candidates.h"

struct sj_build_key {
	struct symjet_build_id id;
	uint64_t main, debug; // the files' digests; 0 without one
	const char *section;
};

bool sj_build_keys_equal(const struct sj_build_key *a, const struct sj_build_key *b);

// How much of its symbols a build has. It only grows.
enum sj_build_extent {
	SJ_SOME_GROUPS, // of a stored index
	SJ_ALL_GROUPS,  // the same, where damage keeps them from becoming a table
	SJ_WHOLE_TABLE,
};

struct sj_build {
	// The release store in sj_build_complete() pairs with the acquire load in
	// sj_build_extent(). Nobody reads `table` before it is whole.
	_Atomic(enum sj_build_extent) extent;
	// These only count: the rows that have waited for groups, and the memory that has been
	// taken since it was made.
	_Atomic uint64_t demand;
	atomic_size_t later_bytes;

	// Immutable once ready, but for the demangled names.
	struct sj_table table;
	struct sj_sparse *sparse; // NULL unless it is of a stored index
	uint32_t id_count, symbol_count;
	struct sj_demangled demangled;
	bool is_stripped;
	char problem[SJ_PROBLEM_MAX];
	struct sj_build_key key;
	struct symjet_cache *cache;

	// Under the cache's lock.
	enum sj_load_state state; // never absent: an evicted build is gone
	bool is_findable;         // by its key
	bool is_admitted;         // to the budget's ring
	size_t refs;              // bindings, and threads on their way to one
	struct sj_list bindings;
	struct sj_list line_sets;
	// When its lines were last evicted, as in sj_budget_admit(), and their size by then.
	uint64_t lines_evicted_at;
	size_t evicted_line_bytes;
	bool is_loading_lines, is_being_completed;
	bool is_lost; // its index is gone or damaged, so a search is to make a new build
	struct sj_resident resident;
	struct sj_garbage garbage;
	char section[];
};

// These give a ready build, with a reference and a pin. They take the cache's lock.

// Finds it, or waits for the thread that is making it, or makes it. SYMJET_BAD_DATA if a file
// is damaged, or has changed meanwhile.
enum symjet_result sj_build_of_files(struct symjet_cache *cache, const struct sj_found *found,
				     const char *section, struct sj_build **build);

// From symbols that are at hand. With a `key`, others may share it.
enum symjet_result sj_build_of_symbols(struct symjet_cache *cache, const struct sj_build_key *key,
				       const struct sj_symbol *symbols, size_t count,
				       struct sj_build **build);

// Under the cache's lock. With the last reference, it is freed after a grace period.
void sj_build_unpin(struct sj_build *build);
void sj_build_release(struct sj_build *build);

// Under the cache's lock too. sj_build_complete() takes over a table; an empty table means only
// that all groups have been read. After sj_build_lose(), the build is no longer found by its key.
void sj_build_complete(struct sj_build *build, const struct sj_table *table);
void sj_build_lose(struct sj_build *build);

static inline enum sj_build_extent sj_build_extent(const struct sj_build *build)
{
	return atomic_load_explicit(&build->extent, memory_order_acquire);
}

// NULL until it is whole.
static inline const struct sj_table *sj_build_table(const struct sj_build *build)
{
	return sj_build_extent(build) == SJ_WHOLE_TABLE ? &build->table : NULL;
}

size_t sj_build_bytes(const struct sj_build *build);
void sj_build_add_bytes(struct sj_build *build, size_t bytes);

// Fetches a symbol of a pinned build by its number, if that has been read. Takes no lock.
enum symjet_result sj_build_symbol(struct sj_build *build, uint32_t number, bool demangle,
				   struct symjet_symbol *symbol);
