// Random symbols, and a linear scan that says which of them names an address. It
// shares no code with the library.
#pragma once

#include "base/symbol.h"
#include "support/rng.h"

enum shape {
	SHAPE_EMPTY,
	SHAPE_SINGLE,
	SHAPE_ORDINARY,
	SHAPE_CROWDED, // far more in one bucket than a search compares at once
	SHAPE_TANGLED, // nested, overlapping, sizeless and aliased
	SHAPE_WIDE,    // spans more than 4 GiB
	SHAPE_TOP,     // ends at 2^64
	SHAPE_COUNT,
};

#define RANDOM_TABLE_MAX 200

// The symbols lie in one section of `extent` bytes at `base`. Not to be copied.
struct random_table {
	uint64_t base, extent;
	bool is_kernel; // so its untyped code yields to labels
	size_t count;
	struct sj_symbol symbols[RANDOM_TABLE_MAX];
	char names[RANDOM_TABLE_MAX][16];
};

void random_table_init(struct random_table *table, enum shape shape, struct rng *rng);

// Mostly at the edge of a symbol, and sometimes outside the section.
uint64_t random_table_addr(const struct random_table *table, struct rng *rng);

// NULL if no symbol names the address.
const struct sj_symbol *random_table_scan(const struct random_table *table, uint64_t addr);

// Whether a label names the address although a sized symbol covers it.
bool random_table_yields_at(const struct random_table *table, uint64_t addr);
