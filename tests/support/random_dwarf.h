// Random programs for the DWARF writer, and the plain answer for any address in them.
#pragma once

#include "base/vec.h"
#include "support/chain_text.h"
#include "support/dwarf_writer.h"
#include "support/rng.h"

enum {
	RANDOM_UNITS = 6
};

// It fills the default .text, and must not move.
struct random_dwarf {
	struct dwarf_program program;
	struct dwarf_unit units[RANDOM_UNITS + 1];
	SJ_VEC(struct dwarf_scope) scopes[RANDOM_UNITS];
	SJ_VEC(struct dwarf_row) rows[RANDOM_UNITS];
};

void random_dwarf_init(struct random_dwarf *random, uint64_t seed);
void random_dwarf_deinit(struct random_dwarf *random);

// What symjet should give, as levels_text() spells it.
void expected_chain(const struct dwarf_program *program, uint64_t addr, bool is_return,
		    char text[CHAIN_TEXT_MAX]);
