// Recognises other kinds of file that are given where text is expected.
#pragma once

#include "base/text.h"

// From a file's first bytes: what it is, and what to do with it. NULL if it may be text.
const char *other_kind_of(struct sj_text start);
