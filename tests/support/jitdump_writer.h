// Appends the parts of a jitdump file to a blob, in the blob's byte order.
#pragma once

#include "support/blob.h"

enum {
	JITDUMP_DEBUG_INFO = 2,
	JITDUMP_CLOSE = 3,
	JITDUMP_ARCH_TIMESTAMP = 1, // a flag of the header
};

void jitdump_header(struct blob *dump, uint32_t pid, uint64_t flags);
// The same, with V8's mark in its padding.
void jitdump_v8_header(struct blob *dump, uint32_t pid, uint32_t machine);
void jitdump_load(struct blob *dump, uint64_t time, uint64_t start, uint64_t size,
		  const char *name);
void jitdump_move(struct blob *dump, uint64_t time, uint64_t from, uint64_t to, uint64_t size);

struct jitdump_line {
	uint64_t offset; // from the start of the code
	uint32_t line, column;
	const char *file; // NULL ends the list
};

void jitdump_lines(struct blob *dump, uint64_t start, const struct jitdump_line *lines);
#define JITDUMP_LINES(dump, start, ...) \
	jitdump_lines(dump, start, (const struct jitdump_line[]){__VA_ARGS__, {0}})

// A record of any other type, with `size` zeros for a body.
void jitdump_other(struct blob *dump, uint32_t type, uint64_t time, size_t size);
