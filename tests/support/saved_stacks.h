// A small library with unwind rules, and samples of it as --call-graph dwarf records them.
#pragma once

#include "support/cfi_writer.h"
#include "support/perf_writer.h"

// Where its code is mapped, low enough for i386, and its functions there.
enum {
	SAVED_CODE = 0x40000000,
	SAVED_LEAF = SAVED_CODE,         // has no frame
	SAVED_MID = SAVED_CODE + 0x40,   // has one of two words, the return address last
	SAVED_START = SAVED_CODE + 0x80, // the outermost
	SAVED_BARE = SAVED_CODE + 0xc0,  // has no rules
	SAVED_SP = 0x7ffd0000,
};

// The description's functions and symbols are filled in. `leaf` is that function's program.
void saved_write_library(const char *path, struct cfi_file file, struct cfi_bytes leaf);
void saved_map_library(struct perf_writer *writer, uint32_t pid, const char *path);

// Makes the first event type save stacks of that machine.
void saved_set_up(struct perf_writer *writer, uint16_t machine, uint32_t stack_size);

// Adds a sample in user code at `pc`, called from the chain `callers`, all but the last of which
// are in SAVED_MID. Its other fields are kept, and so are its `registers`, but for the program
// counter, the stack pointer and the link register.
void saved_sample(struct perf_writer *writer, uint16_t machine, struct perf_sample sample,
		  uint64_t pc, const uint64_t *callers);
