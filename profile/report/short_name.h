// Leaving out the template arguments of a demangled C++ or Rust name.
#pragma once

#include "base/vec.h"

// Appends the name, with "..." for the arguments that lie inside more than `depth` others. False
// when memory runs out.
bool sj_append_short_name(sj_bytes *out, const char *name, size_t depth);
