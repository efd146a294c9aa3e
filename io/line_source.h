// Where a build's lines are read from: DWARF, or Go's own tables. A source says which addresses
// each of its units has, and reads one unit at a time. Threads may read different units at once.
#pragma once

#include "base/line_draft.h"

// The build's symbols, against which a reader may check what it finds.
struct sj_symbol_finder {
	// The name of the symbol that starts at an address; NULL if none does.
	const char *(*starting_at)(const void *context, uint64_t addr);
	const void *context;
};

// One thread's state, from one unit to the next. Zeroed at first.
struct sj_line_reader {
	struct sj_line_draft draft;
	void *scratch; // made by the source's read_unit(), and freed by its free_scratch()
};

struct sj_line_source;

struct sj_line_source_type {
	enum symjet_line_source kind;
	// Fills the reader's empty draft. SYMJET_NOT_FOUND if the unit needs a file that is
	// missing. Any failure but a passing one costs that unit alone.
	enum symjet_result (*read_unit)(struct sj_line_source *source, uint32_t unit,
					struct sj_symbol_finder symbols,
					struct sj_line_reader *reader);
	void (*free_scratch)(void *scratch);                  // NULL if it makes none
	size_t (*bytes)(const struct sj_line_source *source); // that it has in memory by now
	// Frees all but `stretches`.
	void (*destroy)(struct sj_line_source *source);
};

// Immutable. The same files give the same units.
struct sj_line_source {
	const struct sj_line_source_type *type;
	sj_stretches stretches; // at objdump addresses, in any order, and none empty
	uint32_t unit_count;
	uint32_t unit_shift;    // unless it is 0, the stretches are cut evenly: see sj_even_unit()
	bool has_links;         // it refers to other files, which not every machine may have
	bool keeps_descriptors; // it holds files open, so the cache keeps few such sources
	char problem[SJ_PROBLEM_MAX]; // damage that has hidden some units
};

// Accepts NULL, and clears the pointer.
static inline void sj_line_source_close(struct sj_line_source **pointer)
{
	struct sj_line_source *source = SJ_TAKE(*pointer);
	if (!source)
		return;
	free(source->stretches.at);
	source->type->destroy(source);
}
