// Judges base/escape.c by undoing it, with the C library's UTF-8 rather than its own.
#pragma once

#include <stddef.h>

// In every style, the name must become valid, safe text from which it can be read back.
void check_escapes(const char *name, size_t length);
