// Which unit has an address, and where in that unit's table it is. Immutable.
//
// A unit's code lies in stretches, which may be far apart. Its table sees them laid end to end, so
// an address becomes a key of 32 bits. Stretches of several units may overlap: a linker that
// keeps one copy of an inline function leaves each unit describing it.
#pragma once

#include "base/line_draft.h"
#include "index/table.h"

// How many stretches are tried for one address.
#define SJ_MOST_RIVALS 256

struct sj_keyed_stretch {
	uint64_t start, end;
	uint32_t unit, key; // of `start`
	uint32_t under;     // the last one before it that covers its start, plus one
};

// Where a symbol starts, and for how many bytes the first stretch to try stays the same.
struct sj_symbol_spot {
	uint32_t unit, key, length;
};

struct sj_line_directory {
	struct sj_keyed_stretch *stretches; // by start
	size_t count;
	// Each unit's stretches by start, as indexes. Those of unit n begin at `unit_firsts[n]`.
	uint32_t *by_unit, *unit_firsts;
	uint32_t unit_count;
	// If the stretches are cut into units of equal size, `key >> unit_shift` counts those
	// units, and `even` has the stretches in place of `by_unit`. Otherwise `key >> unit_shift`
	// is 0.
	uint32_t unit_shift;
	sj_stretches even;
	size_t bytes;
};

// Needs deinit even if it fails. So does a zeroed one, which is empty.
enum symjet_result sj_line_directory_init(struct sj_line_directory *directory,
					  const sj_stretches *stretches, uint32_t unit_count,
					  uint32_t unit_shift);
void sj_line_directory_deinit(struct sj_line_directory *directory);

// By symbol number. The caller frees them. NULL when memory runs out.
struct sj_symbol_spot *sj_line_directory_spots(const struct sj_line_directory *directory,
					       const struct sj_table *symbols);

struct sj_line_place {
	uint32_t unit, key;
};

// Where a key of a stretch or of a spot leads.
static inline struct sj_line_place sj_line_place_of(uint32_t unit_shift, uint32_t unit,
						    uint64_t key)
{
	return (struct sj_line_place){unit + (uint32_t)(key >> unit_shift),
				      (uint32_t)(key & (((uint64_t)1 << unit_shift) - 1))};
}

// Stretch `index` of a unit. False past the last.
bool sj_unit_stretch(const struct sj_line_directory *directory, uint32_t unit, size_t index,
		     struct sj_keyed_stretch *stretch);

// The stretches that cover an address: the innermost first, and of equal ones the first unit's.
struct sj_rivals {
	const struct sj_line_directory *directory;
	uint64_t addr;
	uint32_t next, tries;
};

struct sj_rivals sj_rivals_at(const struct sj_line_directory *directory, uint64_t addr);

// NULL after the last.
const struct sj_keyed_stretch *sj_next_rival(struct sj_rivals *rivals);
