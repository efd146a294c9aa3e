// symjet_symbolize() takes a batch DSO by DSO. It holds one DSO's tables, resolves that DSO's rows,
// copies their strings out, and ends the hold. So no table is loaded twice, and the memory budget
// is still kept.
#include "engine/cache/object_lines.h"
#include "engine/cache/objects.h"
#include "engine/resolve/line_holds.h"
#include "engine/resolve/lookup.h"
#include "engine/resolve/waiting.h"

#define NO_ROW SIZE_MAX

enum {
	PART_ROWS = 1024
};

struct answers {
	struct symjet_answers shown;
	struct sj_arena arena; // levels and strings
	struct symjet_answer at[];
};

// The rows that lie in one DSO, or in none.
struct group {
	struct sj_object *object; // a reference and a hold, until it is done. May be NULL
	bool is_loaded;           // at the start
	size_t first_row, last_row;
};

// Some rows of a group, as a batch of their own.
struct part {
	size_t count;
	size_t rows[PART_ROWS];
	uint64_t addrs[PART_ROWS], times[PART_ROWS];
	uint32_t ids[PART_ROWS], flags[PART_ROWS];
	struct symjet_frame frames[PART_ROWS];
	struct symjet_chain chains[PART_ROWS];
};

struct symbolizer {
	struct symjet_engine *engine;
	struct symjet_batch batch;
	bool has_lines, demangles, waits;
	struct answers *answers;
	SJ_VEC(struct group) groups;
	size_t *next_rows; // by row: the next of its group
	struct part *part;
	// Of the group in hand.
	struct symjet_lines *lines;
	struct sj_map copies; // from a string in a table to its copy
};

void symjet_answers_destroy(struct symjet_answers *answers)
{
	if (answers)
		sj_arena_deinit(&SJ_CONTAINER(answers, struct answers, shown)->arena);
	free(answers);
}

static void let_go(struct group *group)
{
	if (group->object)
		sj_object_let_go(group->object);
	sj_object_release(&group->object);
}

static void symbolizer_deinit(struct symbolizer *symbolizer)
{
	symjet_lines_destroy(symbolizer->lines);
	SJ_EACH (group, &symbolizer->groups)
		let_go(group);
	free(symbolizer->groups.at);
	free(symbolizer->next_rows);
	free(symbolizer->part);
	sj_map_deinit(&symbolizer->copies);
	symjet_answers_destroy((struct symjet_answers *)symbolizer->answers);
}

// Until the rows are linked, `next_rows` has their DSOs.
static void find_dsos(struct symbolizer *symbolizer)
{
	const struct symjet_batch *batch = &symbolizer->batch;
	struct sj_lookup lookup = {.engine = symbolizer->engine};
	for (size_t first = 0; first < batch->count; first += SJ_SLICE) {
		sj_lookup_begin(&lookup);
		for (size_t row = first; row < SJ_MIN(first + SJ_SLICE, batch->count); row++) {
			struct sj_query query = sj_batch_row(batch, row);
			symbolizer->next_rows[row] =
				sj_lookup_target(&lookup, batch->space, &query).dso;
		}
		sj_lookup_end(&lookup);
	}
}

static struct group start_group(struct symjet_engine *engine, uint32_t id, size_t row)
{
	struct group group = {.first_row = row, .last_row = row};
	sj_rcu_read_lock();
	const struct sj_dso *dso = sj_registry_peek(&engine->registry, id);
	group.object = dso ? sj_object_acquire(dso->object) : NULL;
	sj_rcu_read_unlock();
	if (group.object) {
		sj_object_hold_as_it_is(group.object);
		group.is_loaded = group.object->binding != NULL;
	}
	return group;
}

// Groups whose tables are loaded come first, before loading others can evict their lines.
static int by_turn(const void *left, const void *right)
{
	const struct group *a = left, *b = right;
	int order = SJ_ORDER(b->is_loaded, a->is_loaded);
	return order ? order : SJ_ORDER(a->first_row, b->first_row);
}

static enum symjet_result make_groups(struct symbolizer *symbolizer)
{
	SJ_AUTO(sj_map_deinit) struct sj_map numbers = {0}; // from a DSO to its group, plus one
	find_dsos(symbolizer);
	for (size_t row = 0; row < symbolizer->batch.count; row++) {
		uint32_t dso = (uint32_t)symbolizer->next_rows[row];
		uint64_t number = sj_map_get(&numbers, dso);
		if (number) {
			struct group *group = &symbolizer->groups.at[number - 1];
			symbolizer->next_rows[group->last_row] = row;
			group->last_row = row;
		} else {
			SJ_TRY_ALLOC(sj_vec_push(&symbolizer->groups,
						 start_group(symbolizer->engine, dso, row)) &&
				     sj_map_set(&numbers, dso, symbolizer->groups.count));
		}
		symbolizer->next_rows[row] = NO_ROW;
	}
	sj_vec_sort(&symbolizer->groups, by_turn);
	return SYMJET_OK;
}

// Takes rows from `*row` on.
static enum symjet_result resolve_part(struct symbolizer *symbolizer, size_t *row)
{
	const struct symjet_batch *whole = &symbolizer->batch;
	struct part *part = symbolizer->part;
	const uint32_t *ids = whole->space == SYMJET_SPACE_RUNTIME ? whole->pids : whole->dsos;
	size_t count = 0;
	for (; count < PART_ROWS && *row != NO_ROW; count++, *row = symbolizer->next_rows[*row]) {
		part->rows[count] = *row;
		part->addrs[count] = whole->addrs[*row];
		part->ids[count] = ids ? ids[*row] : 0;
		part->times[count] = whole->times ? whole->times[*row] : 0;
		part->flags[count] = whole->flags ? whole->flags[*row] : 0;
		part->chains[count] = (struct symjet_chain){.depth = 1};
	}
	struct symjet_batch batch = sj_batch_slice(whole, 0, part->count = count);
	batch.addrs = part->addrs;
	batch.pids = whole->pids ? part->ids : NULL;
	batch.dsos = whole->dsos ? part->ids : NULL;
	batch.times = whole->times ? part->times : NULL;
	batch.flags = whole->flags ? part->flags : NULL;
	return symbolizer->has_lines ? symjet_resolve_lines(symbolizer->engine, &batch,
							    part->frames, part->chains)
				     : symjet_resolve(symbolizer->engine, &batch, part->frames);
}

static bool copy_string(struct symbolizer *symbolizer, const char **string, size_t length)
{
	if (!*string)
		return true;
	uintptr_t key = (uintptr_t)*string, copy = sj_map_get(&symbolizer->copies, key);
	// NOLINTNEXTLINE(performance-no-int-to-ptr)
	*string = copy ? (char *)copy : sj_arena_copy(&symbolizer->answers->arena, *string, length);
	return copy || (*string && sj_map_set(&symbolizer->copies, key, (uintptr_t)*string));
}

static enum symjet_result name_part(struct symbolizer *symbolizer)
{
	const struct part *part = symbolizer->part;
	size_t count = 0;
	for (size_t i = 0; i < part->count; i++)
		count += part->chains[i].depth;
	struct symjet_level *levels =
		sj_arena_alloc_aligned(&symbolizer->answers->arena, count * sizeof *levels);
	SJ_TRY_ALLOC(levels);
	SJ_TRY(symjet_lines_get(symbolizer->lines, part->frames, part->chains, part->count,
				symbolizer->demangles, levels));
	for (struct symjet_level *level = levels; level < levels + count; level++)
		SJ_TRY_ALLOC(copy_string(symbolizer, &level->function, level->function_length) &&
			     copy_string(symbolizer, &level->file, level->file_length));
	for (size_t i = 0; i < part->count; levels += part->chains[i++].depth)
		symbolizer->answers->at[part->rows[i]] = (struct symjet_answer){
			part->frames[i], levels, part->chains[i].depth,
			part->chains[i].pending || part->frames[i].symbol == SYMJET_PENDING};
	return SYMJET_OK;
}

static bool has_tables(const struct group *group)
{
	return group->object && !group->object->type->growing;
}

// Lines that were loaded meanwhile, or after a rescan, may be gone again before `lines` holds them.
// So the part is tried again, by when `lines` holds the latest.
static enum symjet_result answer_part(struct symbolizer *symbolizer, size_t *row)
{
	enum {
		MOST_TRIES = 16
	};
	enum symjet_result result = SYMJET_NOT_FOUND;
	for (size_t first = *row, tries = 0; result == SYMJET_NOT_FOUND && tries < MOST_TRIES;
	     tries++) {
		*row = first;
		SJ_TRY(resolve_part(symbolizer, row));
		result = name_part(symbolizer);
	}
	return result;
}

static enum symjet_result answer_group(struct symbolizer *symbolizer, const struct group *group)
{
	SJ_AUTO(sj_line_hold_release) struct sj_line_hold hold = {0};
	if (symbolizer->has_lines && has_tables(group))
		SJ_TRY(sj_line_hold_acquire(group->object, symbolizer->waits, &hold));
	SJ_TRY(symjet_lines_create(symbolizer->engine, &symbolizer->lines));
	symbolizer->lines->never_waits = !symbolizer->waits;
	for (size_t row = group->first_row; row != NO_ROW;)
		SJ_TRY(answer_part(symbolizer, &row));
	sj_map_clear(&symbolizer->copies);
	symjet_lines_destroy(SJ_TAKE(symbolizer->lines));
	return SYMJET_OK;
}

// While one group is answered, the next few load in the background. Their holds keep those tables
// from being evicted.
static enum symjet_result answer_groups(struct symbolizer *symbolizer)
{
	struct group *groups = symbolizer->groups.at;
	size_t count = symbolizer->groups.count, requested = 1,
	       ahead = sj_cache_lookahead(symbolizer->engine->cache);
	for (size_t i = 0; i < count; i++) {
		for (; requested < count && requested <= i + ahead; requested++)
			if (has_tables(&groups[requested]))
				SJ_TRY(sj_object_request(groups[requested].object, false));
		SJ_TRY(answer_group(symbolizer, &groups[i]));
		let_go(&groups[i]);
	}
	return SYMJET_OK;
}

enum symjet_result symjet_symbolize(struct symjet_engine *engine, const struct symjet_batch *batch,
				    uint32_t options, struct symjet_answers **out)
{
	SJ_AUTO(symbolizer_deinit)
	struct symbolizer symbolizer = {.engine = engine,
					.has_lines = !(options & SYMJET_NAMES_ONLY),
					.demangles = !(options & SYMJET_MANGLED)};
	if (options & ~(uint32_t)(SYMJET_NAMES_ONLY | SYMJET_MANGLED))
		return sj_fail(SYMJET_INVALID, "symjet_symbolize() has no such option");
	SJ_TRY(sj_batch_copy(&symbolizer.batch, batch));
	symbolizer.waits = !(symbolizer.batch.options & SYMJET_NO_WAIT);
	size_t count = symbolizer.batch.count;
	SJ_TRY_ALLOC(count < SIZE_MAX / 2 / sizeof(struct symjet_answer));
	struct answers *answers = malloc(sizeof *answers + count * sizeof *answers->at);
	SJ_TRY_ALLOC(symbolizer.answers = answers);
	*answers = (struct answers){.shown = {count, answers->at}};
	SJ_TRY_ALLOC(symbolizer.next_rows = calloc(count + 1, sizeof *symbolizer.next_rows));
	SJ_TRY_ALLOC(symbolizer.part = malloc(sizeof *symbolizer.part));
	SJ_TRY(make_groups(&symbolizer));
	SJ_TRY(answer_groups(&symbolizer));
	*out = &SJ_TAKE(symbolizer.answers)->shown;
	return SYMJET_OK;
}
