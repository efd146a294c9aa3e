// What tells a top table's rows apart. A row stands for one place in the code and one thread, each
// reduced to what the report's keys ask for.
#pragma once

#include "profile/report/labels.h"

struct sj_place {
	uint32_t symbol, function; // classes
	uint32_t file;
	uint32_t source, line;
};

struct sj_top_level {
	uint32_t place; // its number; 0 is that of no frame
	uint32_t outer; // the next level of its row that counts, or 0
	bool is_focus;  // it is in the function whose callers or callees are shown
};

struct sj_top_keys {
	const struct sj_report *report;
	// The keys that were asked for. Unless the DSO is one of them, it is added before the first
	// symbol, function or line.
	enum symjet_key columns[SYMJET_MAX_KEYS + 1];
	size_t column_count;
	struct sj_identity identity;
	struct sj_labels labels;
	struct sj_strings places, threads; // `threads` holds origins, without their events
	struct sj_top_level *levels;       // by frame
	uint32_t *of_origins;              // numbers in `threads`
	size_t focus_count;                // how many functions have the name that was asked for
};

void sj_top_keys_deinit(struct sj_top_keys *keys);

// Fills a zeroed `keys`, which needs deinit even if this fails.
enum symjet_result sj_top_keys_init(struct sj_top_keys *keys, const struct sj_report *report);

// The function whose callers or callees are shown, or NULL.
static inline const char *sj_focus_of(const struct symjet_report *options)
{
	return options->callers_of ? options->callers_of : options->callees_of;
}

// A row's text in a column, not escaped. It lasts as `keys` does.
enum symjet_result sj_top_cell(struct sj_top_keys *keys, enum symjet_key column, uint32_t place,
			       uint32_t thread, const char **text);
