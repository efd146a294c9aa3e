// Units that other units refer into, as they do after LTO and dwz. Each is read once, and kept for
// all threads.
#pragma once

#include "io/dwarf/parents.h"

// The foreign units of one file. A zeroed struct needs no deinit.
struct sj_foreign_units {
	const struct sj_dwarf_file *file;
	// By the unit's number. Release stores under the lock pair with acquire loads.
	_Atomic(struct sj_foreign_unit *) *units;
	atomic_size_t bytes;   // only a count, which orders nothing
	pthread_mutex_t lock;  // guards the rest, and is taken before the pager's
	struct sj_set abbrevs; // by offset and format
};

enum symjet_result sj_foreign_units_init(struct sj_foreign_units *foreign,
					 const struct sj_dwarf_file *file);
void sj_foreign_units_deinit(struct sj_foreign_units *foreign);

// The unit that holds an offset in .debug_info.
enum symjet_result sj_foreign_unit_at(struct sj_foreign_units *foreign, uint64_t offset,
				      struct sj_effort *effort, const struct sj_dwarf_unit **unit);

// `unit` must come from sj_foreign_unit_at().
enum symjet_result sj_foreign_parents(struct sj_foreign_units *foreign,
				      const struct sj_dwarf_unit *unit, struct sj_effort *effort,
				      const sj_parents **parents);
