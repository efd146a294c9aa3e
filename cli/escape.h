// Names come from other people's files, and must stay text wherever they go.
#pragma once

#include "base/vec.h"

enum escape {
	// Backslash escapes for control characters, invalid UTF-8 and the backslash.
	ESCAPE_TEXT,
	ESCAPE_FOLDED, // the same, with : for the ; that parts frames
	ESCAPE_XML,    // the same, with entities
	ESCAPE_JSON,   // a quoted string, with U+FFFD for invalid UTF-8
};

// The most that `length` bytes can become.
#define ESCAPED_MAX(length) (6 * (length) + 2)

// Returns the end of what it wrote.
char *escape(char *out, const char *text, size_t length, enum escape style);

// False when memory runs out.
bool append_escaped(sj_bytes *out, const char *string, enum escape style);
SJ_PRINTF(2) bool append_format(sj_bytes *out, const char *format, ...);
