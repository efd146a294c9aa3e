// Each thread adds up slices of the stacks in rows of its own.
#include "profile/report/top_rows.h"

#include "profile/report/slices.h"

enum {
	SLICE_STACKS = 4096
};

struct adding {
	const struct sj_top_keys *keys;
	struct sj_top_rows *by_worker;
};

// One stack, on its way into the rows.
struct entry {
	struct sj_top_rows *rows;
	bool is_by_place; // there is only one thread, so a row's index is its place
	uint32_t thread;
	size_t number;
	enum sj_era era;
	uint64_t weight;
};

void sj_top_rows_deinit(struct sj_top_rows *rows)
{
	free(rows->list.at);
	sj_map_deinit(&rows->numbers);
}

// NULL when memory runs out.
static struct sj_top_row *find_row(struct sj_top_rows *rows, uint32_t place, uint32_t thread)
{
	uint64_t key = (uint64_t)thread << 32 | place, number = sj_map_get(&rows->numbers, key);
	if (!number &&
	    !(sj_vec_push(&rows->list, ((struct sj_top_row){.place = place, .thread = thread})) &&
	      sj_map_set(&rows->numbers, key, number = rows->list.count)))
		return NULL;
	return &rows->list.at[number - 1];
}

static inline enum symjet_result count(const struct entry *entry, uint32_t place, bool is_last)
{
	struct sj_top_row *row = entry->is_by_place ? &entry->rows->list.at[place]
						    : find_row(entry->rows, place, entry->thread);
	SJ_TRY_ALLOC(row);
	row->self[entry->era] += is_last ? entry->weight : 0;
	row->total[entry->era] += row->last_stack == entry->number ? 0 : entry->weight;
	row->last_stack = entry->number;
	return SYMJET_OK;
}

static enum symjet_result count_stack(const struct entry *entry, const struct sj_top_level *levels,
				      const uint32_t *key)
{
	const uint32_t *frames = key + SJ_KEY_FRAMES;
	if (!key[SJ_KEY_DEPTH])
		return count(entry, 0, true);
	for (size_t i = 0; i < key[SJ_KEY_DEPTH]; i++)
		for (uint32_t frame = frames[i]; frame; frame = levels[frame].outer)
			SJ_TRY(count(entry, levels[frame].place, !i && frame == frames[0]));
	return SYMJET_OK;
}

// Place 0 stands in for the caller of the outermost level, and for the callee of the innermost.
static enum symjet_result count_neighbours(const struct entry *entry,
					   const struct sj_top_level *levels, const uint32_t *key,
					   bool of_callers)
{
	struct sj_top_level inner = {0};
	size_t depth = 0;
	bool has_focus = false;
	for (size_t i = 0; i < key[SJ_KEY_DEPTH]; i++)
		for (uint32_t frame = key[SJ_KEY_FRAMES + i]; frame; frame = inner.outer, depth++) {
			if (of_callers && inner.is_focus)
				SJ_TRY(count(entry, levels[frame].place, depth == 1));
			if (!of_callers && levels[frame].is_focus)
				SJ_TRY(count(entry, inner.place,
					     !depth || (depth == 1 && !inner.is_focus)));
			inner = levels[frame];
			has_focus |= inner.is_focus;
		}
	entry->rows->focus[entry->era] += has_focus ? entry->weight : 0;
	return of_callers && inner.is_focus ? count(entry, 0, depth == 1) : SYMJET_OK;
}

static enum symjet_result add_slice(void *context, struct sj_slice *slice)
{
	const struct sj_top_keys *keys = ((const struct adding *)context)->keys;
	const struct sj_report *report = keys->report;
	struct entry entry = {&((const struct adding *)context)->by_worker[slice->worker],
			      .is_by_place = keys->threads.list.count == 1};
	for (size_t i = entry.rows->list.count; entry.is_by_place && i < keys->places.list.count;
	     i++)
		SJ_TRY_ALLOC(
			sj_vec_push(&entry.rows->list, (struct sj_top_row){.place = (uint32_t)i}));
	for (size_t i = slice->first; i < slice->end; i++) {
		const struct sj_stack *stack = report->stacks.at[i];
		entry.thread = keys->of_origins[stack->key[SJ_KEY_ORIGIN]];
		entry.number = i + 1;
		entry.era = sj_era_of(report, stack);
		entry.weight = sj_weight_of(report, stack->weights);
		SJ_TRY(keys->focus_count ? count_neighbours(&entry, keys->levels, stack->key,
							    report->options.callers_of)
					 : count_stack(&entry, keys->levels, stack->key));
	}
	return SYMJET_OK;
}

static enum symjet_result add_rows(struct sj_top_rows *rows, const struct sj_top_rows *more)
{
	SJ_EACH (from, &more->list) {
		if (!from->last_stack)
			continue;
		struct sj_top_row *to = find_row(rows, from->place, from->thread);
		SJ_TRY_ALLOC(to);
		for (enum sj_era era = 0; era < SJ_ERAS; era++) {
			to->self[era] += from->self[era];
			to->total[era] += from->total[era];
		}
	}
	for (enum sj_era era = 0; era < SJ_ERAS; era++)
		rows->focus[era] += more->focus[era];
	return SYMJET_OK;
}

enum symjet_result sj_top_rows_init(struct sj_top_rows *rows, const struct sj_top_keys *keys)
{
	const struct sj_report *report = keys->report;
	SJ_AUTO_FREE struct sj_top_rows *by_worker =
		sj_zeroed_lines(report->options.threads * sizeof *by_worker);
	SJ_TRY_ALLOC(by_worker);
	enum symjet_result result = sj_for_slices(report, report->stacks.count, SLICE_STACKS,
						  add_slice, &(struct adding){keys, by_worker});
	for (size_t i = 0; i < report->options.threads; i++) {
		result = result ? result : add_rows(rows, &by_worker[i]);
		sj_top_rows_deinit(&by_worker[i]);
	}
	return result;
}
