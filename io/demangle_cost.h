// Names on which libiberty would work without end and print nothing, so that no
// limit on its output could stop it.
#pragma once

#include "base/result.h"

// Rust's demangler counts through every lifetime of a binder, for<...>, up to 2^64, even in parts
// that it does not print. Only parsing can tell a binder with a large count from the same letters
// in an identifier or a hash. So this changes one letter wherever they occur: a real binder becomes
// a syntax error, and anything else stays valid. Returns whether it changed the name. If the
// changed name demangles, the original is safe.
bool sj_disarm_rust_binders(char *name);

// `options` are libiberty's. `*is_cheap` is false on failure, and may be for a name that does not
// parse.
enum symjet_result sj_cxx_is_cheap(const char *name, int options, bool *is_cheap);
