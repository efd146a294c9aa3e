// Which namespace, type or function an entry lies in. Entries do not say so themselves, so their
// whole unit is read for it.
#pragma once

#include "io/dwarf/unit.h"

// From this offset in the unit up to the next such, entries lie in `parent`, or with 0 in none.
struct sj_parenthood {
	uint32_t from, parent;
};

typedef SJ_VEC(struct sj_parenthood) sj_parents;

// Fills the empty `parents`, which is then no longer empty.
enum symjet_result sj_parents_read(const struct sj_dwarf_unit *unit, sj_parents *parents);

uint32_t sj_parent_of(const sj_parents *parents, uint32_t offset);
