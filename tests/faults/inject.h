// Makes allocations, thread creations and opens fail, and runs code between reads.
//
// The program defines malloc(), open() and the rest itself, so calls from libelf, the
// decompressors and the C library are caught too.
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum resource {
	MEMORY,
	THREADS,
	DESCRIPTORS,
	RESOURCE_COUNT,
};

// Fails request number `point`, from 0, and if `lasting` all after it. Only this thread
// and those that it starts are affected.
void inject_failure(enum resource resource, size_t point, bool lasting);

// Calls `act` once, before read number `point` of any file.
void inject_before_read(size_t point, void (*act)(void));

// Whether the point was reached. It stays so after inject_stop().
bool inject_has_struck(void);
void inject_stop(void);

// Allocations less frees. Only differences mean anything.
long inject_live_blocks(void);
