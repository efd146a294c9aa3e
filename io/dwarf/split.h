// Split DWARF. The main file keeps a skeleton of each unit, with its lines and addresses. Its
// entries are in a .dwo of their own, or in a .dwp that packs all of those.
#pragma once

#include "io/dwarf/foreign.h"
#include "io/dwarf/links.h"

// The .dwp of one main file. Any thread may use it.
struct sj_package {
	pthread_mutex_t lock;       // guards the rest, and is held during the search
	struct sj_dwarf_file *file; // set once; NULL until one is found
};

// One thread's split unit. A zeroed one is empty.
struct sj_split {
	struct sj_dwarf_unit unit;
	struct sj_foreign_units foreign;
	struct sj_dwarf_file *dwo; // NULL if it is in the package
	struct sj_unit_room room;
};

static inline bool sj_unit_is_skeleton(const struct sj_dwarf_unit *unit)
{
	return sj_entry_has(&unit->root, SJ_AT_DWO_NAME);
}

// Reads the unit that a skeleton stands for. Needs close even if it fails.
enum symjet_result sj_split_open(struct sj_split *split, const struct sj_dwarf_unit *skeleton,
				 struct sj_package *package, struct sj_linker linker,
				 struct sj_effort *effort);
void sj_split_close(struct sj_split *split);
