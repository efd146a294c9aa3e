// What the tests of stored indexes share. Their directory is "store".
#pragma once

#include "support/lines_harness.h"
#include "support/rng.h"

// That of the build-id aa11.
#define INDEX_PATH "store/.build-id/aa/11.symjet"

// Returns what became of each build, such as "written a, kept b".
const char *index_files(const char *path);
const char *index_files_as(const char *hex, const char *path);

// Both restart the engine.
void use_store(void);
uint32_t open_from_store(const char *hex);

// A file of the build aa11. Function "fN" starts at TEXT_ADDR + N * MANY_STEP, and some hold
// others. It has data too, of which some is more than 4 GiB away.
enum {
	MANY_SYMBOLS = 5000,
	MANY_STEP = 0x40,
};

const char *put_many_symbols(const char *name);
uint64_t many_addr(struct rng *rng);
