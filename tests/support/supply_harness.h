// What the tests of `supply` and of handing files over share.
#pragma once

#include <stdatomic.h>

#include "support/stored_harness.h"

#define ID "aa11"

// Of the sample's units: `outer` is exported, and `other` is not.
#define EXPORTED (TEXT_ADDR + 0x18)
#define HIDDEN (TEXT_ADDR + 0x100)

// A build's files: stripped, with all its symbols, and its debug file with DWARF.
const char *put_stripped(const char *name, const char *id);
const char *put_unstripped(const char *name, const char *id);
const char *put_debug_file(const char *name, const char *id);

// What supply_as_told() does, by `debug`: it copies the file if there is one, or else gives the
// answer, of which 0 is SYMJET_SUPPLY_NONE.
extern struct told {
	const char *files[2];
	int answers[2];
	atomic_int calls[2];
} told;

symjet_supply_fn supply_as_told;

// Restarts the engine with that. Nothing is retried for being old.
void start_supplied(size_t memory_budget);

int memfd_of(const char *path);
enum symjet_result hand_over(const char *id, const char *path);
void ask_again(const char *id);

// Unlike FRAME(), it resolves only once, so the answer may be about to change.
enum symjet_status status_of_row(struct symjet_batch batch, uint64_t addr);

// As chain_in_dso(), or "(pending)".
const char *lines_in_dso(uint32_t dso, uint64_t objdump_addr);
