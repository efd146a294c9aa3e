// Names come from other people's files, and must stay text wherever they go.
#pragma once

#include "base/vec.h"

enum sj_escape {
	// Backslash escapes for control characters, invalid UTF-8 and the backslash.
	SJ_ESCAPE_TEXT,
	SJ_ESCAPE_FOLDED, // the same, with : for the ; that parts frames
	SJ_ESCAPE_XML,    // the same, with entities
	SJ_ESCAPE_JSON,   // a quoted string, with U+FFFD for invalid UTF-8
};

// The most that `length` bytes can become.
#define SJ_ESCAPED_MAX(length) (6 * (length) + 2)

// Returns the end of what it wrote.
char *sj_escape(char *out, const char *text, size_t length, enum sj_escape style);

// False when memory runs out.
bool sj_append_escaped(sj_bytes *out, const char *string, enum sj_escape style);
SJ_PRINTF(2) bool sj_append_format(sj_bytes *out, const char *format, ...);
