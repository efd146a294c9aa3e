// C++ and Rust names.
#pragma once

#include "base/vec.h"

static inline bool sj_may_be_mangled(const char *name)
{
	return name[0] == '_' && (name[1] == 'Z' || name[1] == 'R');
}

// Fills the empty `out` with the name without its parameters, and no NUL. It stays empty if the
// name is not mangled, would be longer than SJ_MAX_DEMANGLED, or demangling was left out of the
// build.
enum symjet_result sj_demangle(const char *name, sj_bytes *out);

// The same, but the first adds a C++ function's parameters, and the second also adds the return
// type of a template function.
enum symjet_result sj_demangle_signature(const char *name, sj_bytes *out);
enum symjet_result sj_demangle_whole(const char *name, sj_bytes *out);
