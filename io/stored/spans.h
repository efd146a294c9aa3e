// The symbols of a stored index, as spans in address order.
#pragma once

#include "base/symbol.h"
#include "io/stored/records.h"

struct sj_stored_span {
	uint64_t start, last;
	uint64_t symbol_start;
	// The symbol's name, with a NUL after it, in the symbol's first span. NULL in later spans,
	// which resume the symbol after a nested one.
	const char *name;
	uint32_t length;
	uint32_t origin; // the number of that first span
};

// Appends the first records of an index, and gives the body its seed.
enum symjet_result sj_stored_spans_write(const struct sj_stored_span *spans, size_t count,
					 struct sj_stored_body *body);

// Sets `starts[n]` to that of the first span of group n. They ascend.
enum symjet_result sj_stored_starts_read(const struct sj_stored *stored, int fd, uint64_t *starts);

// The number of spans in a group. Only the last group can have fewer than SJ_GROUP_SPANS.
static inline uint32_t sj_stored_group_size(const struct sj_stored_head *head, uint32_t group)
{
	return SJ_MIN(head->span_count - group * SJ_GROUP_SPANS, SJ_GROUP_SPANS);
}

// Reads `count` groups from `first` on into `spans`, and checks that each span lies within its
// group's addresses. `starts` is from sj_stored_starts_read(). The names point into `records`.
enum symjet_result sj_stored_groups_read(const struct sj_stored *stored, int fd,
					 const uint64_t *starts, uint32_t first, uint32_t count,
					 struct sj_records *records, struct sj_stored_span *spans);

// All spans, checked against each other. The caller frees `*spans`, even on failure.
enum symjet_result sj_stored_spans_read(const struct sj_stored *stored, int fd,
					struct sj_records *records, struct sj_stored_span **spans);

// Appends the index's symbols and then its marks, for a table that other files add to as well.
enum symjet_result sj_stored_symbols_read(const struct sj_stored *stored, int fd,
					  struct sj_records *records, sj_symbols *symbols);
