// The addresses that an entry covers.
#pragma once

#include "io/dwarf/code_map.h"
#include "io/dwarf/unit.h"

struct sj_addr_range {
	uint64_t start, end;
};

// Ranges of symbol addresses (see code_map.h), none of them empty. A zeroed struct is empty;
// free(list.at) ends it.
struct sj_addr_ranges {
	SJ_VEC(struct sj_addr_range) list;
	bool has_discarded; // a range was left out, since the linker has dropped its code
};

// Adds a range that is given at DWARF's addresses, unless it starts outside the placed sections.
enum symjet_result sj_addr_ranges_add(struct sj_addr_ranges *ranges, const struct sj_code_map *code,
				      uint64_t start, uint64_t end);

static inline bool sj_abbrev_has_ranges(const struct sj_abbrev *abbrev)
{
	return sj_abbrev_has(abbrev, SJ_AT_RANGES) ||
	       (sj_abbrev_has(abbrev, SJ_AT_LOW_PC) && sj_abbrev_has(abbrev, SJ_AT_HIGH_PC));
}

// Replaces the contents of `ranges`.
enum symjet_result sj_entry_ranges(const struct sj_dwarf_unit *unit,
				   const struct sj_entry_values *entry,
				   const struct sj_code_map *code, struct sj_effort *effort,
				   struct sj_addr_ranges *ranges);
