// A label is a name, escaped for the output format. Each worker has its own labels, and renders
// each of them once.
#pragma once

#include "base/arena.h"
#include "base/digits.h"
#include "base/escape.h"
#include "base/hash.h"

#define UNKNOWN_NAME "[unknown]"

// Followed by DIGITS_SLACK readable bytes.
struct label {
	uint32_t length;
	char text[];
};

struct dso_labels {
	uint32_t id;
	// What a verb keeps for each symbol, by id: an entry is 0 until it is filled.
	void *by_symbol;
	size_t symbol_limit;
	const struct label *name;
	const struct label *build_id; // NULL if unknown
	uint64_t misses[SYMJET_STATUS_COUNT];
	uint64_t stacks_without_file, stacks_without_rules; // stacks whose unwinding stopped here
	uint64_t line_queries;                              // for the summary
	struct symjet_names *names; // NULL until a symbol of this DSO is met
	// A copy, since a JIT DSO may be retired before the summary. It has no segments.
	struct symjet_dso_info info;
	struct sj_arena own_text, symbol_text;
	bool is_used;    // since labels_start_period()
	bool is_retired; // kept only for its counts
};

#define RECENT_DSOS 256

struct labels {
	struct symjet_engine *engine;
	enum sj_escape style;
	bool demangle;
	bool without_names;                     // no table is to be loaded
	struct dso_labels *recent[RECENT_DSOS]; // a cache, by id % RECENT_DSOS; never NULL
	SJ_VEC(struct dso_labels *) dsos;       // the first is for id 0, which is no DSO
	struct sj_set by_id;
	struct sj_arena arena;
	// Memory of the symbols' labels, and of the `by_symbol` arrays that list them.
	size_t symbol_bytes;
};

// Needs deinit even if it fails.
enum symjet_result labels_init(struct labels *labels, struct symjet_engine *engine,
			       enum sj_escape style, bool demangle);
void labels_deinit(struct labels *labels);

enum symjet_result labels_render_in(const struct labels *labels, struct sj_arena *arena,
				    const char *text, size_t length, const struct label **label);

// The label lasts as long as `labels`.
static inline enum symjet_result labels_render(struct labels *labels, const char *text,
					       size_t length, const struct label **label)
{
	return labels_render_in(labels, &labels->arena, text, length, label);
}

enum symjet_result labels_find_dso(struct labels *labels, uint32_t id, struct dso_labels **dso);

static inline enum symjet_result labels_dso(struct labels *labels, uint32_t id,
					    struct dso_labels **dso)
{
	*dso = labels->recent[id % RECENT_DSOS];
	return SJ_UNLIKELY((*dso)->id != id) ? labels_find_dso(labels, id, dso) : SYMJET_OK;
}

// Makes `by_symbol`, whose entries are of `size` bytes, long enough for `symbol`.
enum symjet_result labels_make_room(struct labels *labels, struct dso_labels *dso, uint32_t symbol,
				    size_t size);

// Gives a symbol's unescaped name, or UNKNOWN_NAME for a miss. Call labels_make_room() first. The
// name lasts until labels_release().
enum symjet_result labels_fetch(struct labels *labels, struct dso_labels *dso, uint32_t symbol,
				struct symjet_symbol *out);

enum symjet_result labels_add_symbol(struct labels *labels, struct dso_labels *dso,
				     uint32_t symbol);

// Frees the labels of the DSO's symbols, and ends the hold on its table. Both come back on demand.
void labels_release(struct labels *labels, struct dso_labels *dso);

// Frees `dso`, whose id must not be 0. The caller takes it out of `dsos`, and calls
// labels_start_period().
void labels_drop(struct labels *labels, struct dso_labels *dso);

// Clears every `is_used`.
void labels_start_period(struct labels *labels);

// For verbs that keep a label in `by_symbol`.
static inline enum symjet_result labels_symbol(struct labels *labels, struct dso_labels *dso,
					       uint32_t symbol, const struct label **label)
{
	if (SJ_UNLIKELY(symbol >= dso->symbol_limit ||
			!((const struct label **)dso->by_symbol)[symbol]))
		SJ_TRY(labels_add_symbol(labels, dso, symbol));
	*label = ((const struct label **)dso->by_symbol)[symbol];
	return SYMJET_OK;
}

static inline const char *function_name(const struct symjet_level *level)
{
	return level->function ? level->function : UNKNOWN_NAME;
}

static inline size_t function_length(const struct symjet_level *level)
{
	return level->function ? level->function_length : strlen(UNKNOWN_NAME);
}

static inline char *put_label(char *out, const struct label *label)
{
	return put_padded_text(out, label->text, label->length);
}
