// Turns symbols that alias, nest, overlap or lack a size into disjoint spans.
#pragma once

#include "base/symbol.h"

struct sj_span {
	uint64_t start, last;
	uint32_t symbol; // an index into the input
	uint32_t origin; // the index of that symbol's first span
};

typedef SJ_LARGE_VEC(struct sj_span) sj_spans;

// Appends the spans in address order. False when memory runs out.
bool sj_settle(const struct sj_symbol *symbols, size_t count, sj_spans *spans);
