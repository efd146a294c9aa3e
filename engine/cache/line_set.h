// The lines of one build from one source: a directory, and a table for each unit that has been
// compiled. It grows until it is evicted, as a whole.
//
// A unit is   ABSENT --> WANTED --> COMPILING --> DONE, with a table that may be empty.
// Whoever needs a wanted unit takes it, and background threads take the rest. A passing fault
// makes it absent again.
#pragma once

#include "engine/cache/build.h"
#include "engine/locate/line_files.h"
#include "index/line_table.h"

typedef SJ_VEC(uint32_t) sj_units;

struct sj_line_set {
	// Immutable.
	struct sj_line_directory directory;
	// By unit; NULL until it is done. Release stores under `lock` pair with acquire loads in
	// sj_line_set_table().
	_Atomic(const struct sj_line_table *) *tables;
	// By symbol number; NULL until the build is whole. Set once, and read with acquire loads.
	_Atomic(struct sj_symbol_spot *) spots;
	struct sj_build *build; // which whoever uses the set keeps
	enum symjet_line_source kind;
	uint64_t identity, site; // as of struct sj_line_files
	bool has_links, lacks_alt;
	char *path;

	atomic_bool was_provisional; // a binding has had it while awaiting a better one

	// Under the cache's lock.
	bool lost_its_file; // `supply` deferred it, when it was to be opened again
	size_t refs;        // bindings and holds
	struct sj_list bindings;
	struct sj_link siblings; // of one build, while others may find it
	struct sj_resident resident;
	struct sj_garbage garbage;

	pthread_mutex_t lock; // guards the rest. It may be taken under the cache's
	pthread_cond_t changed;
	uint8_t *states;
	SJ_VEC(struct sj_line_table *) made; // so that freeing a few need not look at all units
	sj_units wanted;                     // some may have been taken since
	struct sj_line_source *source;       // NULL once it is closed
	bool is_reopening;
	size_t readers; // of the source
	uint32_t done, damaged, lacking;
	uint32_t problem_unit; // the least that has one, plus one; 0 for the source's own
	char *problem;
	struct sj_strings strings;
	struct sj_map demangled; // from a string's number to that of its readable form, plus one
	size_t table_bytes, source_bytes, bytes;
};

// Opens the files and makes the directory. Files that give no lines make an empty set, which
// tells why. Fails only on a passing fault.
enum symjet_result sj_line_set_create(struct sj_build *build, const struct sj_line_files *files,
				      struct sj_line_set **set);

// Under the cache's lock: frees it after a grace period.
void sj_line_set_discard(struct sj_line_set *set);

static inline const struct sj_line_table *sj_line_set_table(const struct sj_line_set *set,
							    uint32_t unit)
{
	return atomic_load_explicit(&set->tables[unit], memory_order_acquire);
}

// Makes the spots, if it lacks them and its build is whole.
enum symjet_result sj_line_set_place_symbols(struct sj_line_set *set);

// Whether a search for its files might now find more.
bool sj_line_set_lacks(struct sj_line_set *set);

void sj_line_set_describe(struct sj_line_set *set, struct symjet_line_info *info);

// Replaces a mangled text with its readable form. Takes a lock only the first time.
enum symjet_result sj_line_set_demangle(struct sj_line_set *set, const struct sj_line_table *table,
					struct sj_line_text *text);

// For line_compiler.c, under the set's lock.
void sj_line_set_recount(struct sj_line_set *set);
void sj_line_set_use_source(struct sj_line_set *set, struct sj_line_source *source);
struct sj_line_source *sj_line_set_take_source(struct sj_line_set *set);
