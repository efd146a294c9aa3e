// Opening the DSOs of a column's distinct build-ids, which may be thousands in each batch.
#pragma once

#include <symjet.h>

// Build-id i is `bytes` from `offsets[i]` to `offsets[i + 1]`. Its DSO is 0 if it is malformed.
// `dsos` starts out zeroed, and needs closing after a failure too.
SYMJET_API enum symjet_result sjpy_dsos_open(struct symjet_engine *engine, const int64_t *offsets,
					     const char *bytes, size_t count, bool is_text,
					     uint32_t *dsos);
SYMJET_API void sjpy_dsos_close(struct symjet_engine *engine, const uint32_t *dsos, size_t count);
