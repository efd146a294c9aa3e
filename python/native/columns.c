// Naming is fastest by ids, each fetched once. But a budget could evict a table between resolving
// and naming. So under one, only a batch whose symbols are loaded, and can be held, goes by ids.
// The others go by strings: symjet_symbolize() does both steps, for one DSO after the other.
#include "columns.h"

#include <stdlib.h>
#include <string.h>

#include "encoder.h"
#include "engine/cache/cache.h"
#include "engine/machine/machine.h"
#include "levels.h"
#include "rows.h"

enum {
	// Few enough that their frames are still in the cache when they are encoded.
	ROWS_BY_IDS = 1 << 12,
	// So many share each load of a table, and each copy of a string.
	ROWS_BY_STRINGS = 1 << 18,
	// Its header, and its places in a list and a hash table.
	BYTES_BESIDE_A_STRING = 48,
};

static const struct symjet_level no_level;
static const struct symjet_answer bad_input = {
	.frame = {.offset = SYMJET_NO_OFFSET, .symbol = SYMJET_BAD_INPUT},
	.levels = &no_level,
	.depth = 1,
};

struct sjpy_query {
	enum symjet_space space;
	bool has_budget;
	struct sjpy_output output;
	size_t done; // rows
	struct sjpy_encoder encoder;
	struct sjpy_levels levels;
	struct symjet_lines *lines; // for going by ids
	// Of the batch in hand.
	struct sjpy_rows rows;
	SJ_VEC(struct symjet_frame) frames;
	SJ_VEC(struct symjet_chain) chains;
	SJ_VEC(struct symjet_level) fetched;
	SJ_VEC(struct symjet_answer) answers;
};

struct sjpy_query *sjpy_query_create(struct symjet_engine *engine, enum symjet_space space,
				     bool demangle)
{
	struct sjpy_query *query = calloc(1, sizeof *query);
	if (!query)
		return NULL;
	query->space = space;
	query->has_budget = engine->cache->budget.limit;
	if (sjpy_encoder_init(&query->encoder, engine, demangle))
		return query;
	sjpy_query_destroy(query);
	return NULL;
}

void sjpy_query_destroy(struct sjpy_query *query)
{
	if (!query)
		return;
	sjpy_levels_deinit(&query->levels);
	sjpy_encoder_deinit(&query->encoder);
	sjpy_rows_deinit(&query->rows);
	free(query->frames.at);
	free(query->chains.at);
	free(query->fetched.at);
	free(query->answers.at);
	symjet_lines_destroy(query->lines);
	free(query);
}

void sjpy_query_begin(struct sjpy_query *query, const struct sjpy_output *output)
{
	query->output = *output;
	query->done = 0;
	sjpy_levels_clear(&query->levels);
	if (output->lists)
		output->list_offsets[0] = 0;
}

size_t sjpy_query_size(const struct sjpy_query *query)
{
	size_t size = query->encoder.code_count * sizeof(int32_t);
	for (size_t i = 0; i < SJPY_DICTIONARIES; i++) {
		const struct sjpy_dictionary *dictionary = &query->encoder.dictionaries[i];
		size += dictionary->size + dictionary->strings.list.count * BYTES_BESIDE_A_STRING;
	}
	return size;
}

static inline void clear_bit_if(uint8_t *bitmap, size_t bit, bool condition)
{
	bitmap[bit / 8] &= (uint8_t) ~(condition << bit % 8);
}

// Arrow allows any index under a null, but not all of its readers do.
static void mark_nulls(int32_t *indexes, uint8_t *validity, size_t first, size_t count)
{
	int32_t seen = 0;
	for (size_t row = first; row < first + count; row++)
		seen |= indexes[row];
	if (!(seen & SJPY_NULL))
		return;
	for (size_t row = first; row < first + count; row++) {
		bool is_null = indexes[row] == SJPY_NULL;
		clear_bit_if(validity, row, is_null);
		indexes[row] &= ~SJPY_NULL;
	}
}

static enum symjet_result write_dsos(struct sjpy_query *query, enum sjpy_dictionary_kind kind,
				     size_t count, int32_t *indexes, uint8_t *validity)
{
	if (!indexes)
		return SYMJET_OK;
	SJPY_TRY(sjpy_encode_dsos(&query->encoder, kind, query->frames.at, count,
				  indexes + query->done));
	mark_nulls(indexes, validity, query->done, count);
	return SYMJET_OK;
}

static enum symjet_result name_by_ids(struct sjpy_query *query)
{
	const struct sjpy_output *out = &query->output;
	const size_t count = query->rows.count;
	struct symjet_frame *frames = query->frames.at;
	SJPY_TRY(sjpy_check(&query->encoder.failure,
			    symjet_resolve(query->encoder.engine, &query->rows.batch, frames)));
	sjpy_rows_spread(&query->rows, frames, &bad_input.frame, sizeof *frames);
	bool may_have_nulls = false;
	if (out->symbols)
		SJPY_TRY(sjpy_encode_symbols(&query->encoder, frames, count,
					     out->symbols + query->done, &may_have_nulls));
	if (may_have_nulls)
		mark_nulls(out->symbols, out->symbol_validity, query->done, count);
	return SYMJET_OK;
}

// `answers` starts with those of the usable rows.
static enum symjet_result write_answers(struct sjpy_query *query)
{
	const struct sjpy_output *out = &query->output;
	const size_t count = query->rows.count;
	struct symjet_answer *answers = query->answers.at;
	sjpy_rows_spread(&query->rows, answers, &bad_input, sizeof *answers);
	for (size_t row = 0; row < count; row++)
		query->frames.at[row] = answers[row].frame;
	if (out->symbols) {
		SJPY_TRY(sjpy_levels_symbols(&query->levels, &query->encoder, answers, count,
					     out->symbols + query->done));
		mark_nulls(out->symbols, out->symbol_validity, query->done, count);
	}
	return out->lists ? sjpy_levels_add(&query->levels, &query->encoder, out->lists, answers,
					    count, out->list_offsets + query->done + 1)
			  : SYMJET_OK;
}

static enum symjet_result name_by_strings(struct sjpy_query *query)
{
	struct sjpy_encoder *encoder = &query->encoder;
	uint32_t options = (query->output.lists ? 0 : SYMJET_NAMES_ONLY) |
			   (encoder->demangle ? 0 : SYMJET_MANGLED);
	if (!sj_vec_reserve(&query->answers, query->rows.count))
		return sjpy_no_memory(&encoder->failure);
	struct symjet_answers *usable;
	SJPY_TRY(sjpy_check(&encoder->failure, symjet_symbolize(encoder->engine, &query->rows.batch,
								options, &usable)));
	memcpy(query->answers.at, usable->at, usable->count * sizeof *usable->at);
	enum symjet_result result = write_answers(query);
	sjpy_levels_forget_strings(&query->levels);
	symjet_answers_destroy(usable);
	return result;
}

static enum symjet_result fetch_lines(struct sjpy_query *query)
{
	const struct symjet_batch *batch = &query->rows.batch;
	SJ_TRY_ALLOC(sj_vec_reserve(&query->chains, batch->count) &&
		     sj_vec_reserve(&query->answers, query->rows.count));
	if (!query->lines)
		SJ_TRY(symjet_lines_create(query->encoder.engine, &query->lines));
	struct symjet_frame *frames = query->frames.at;
	struct symjet_chain *chains = query->chains.at;
	SJ_TRY(symjet_resolve_lines(query->encoder.engine, batch, frames, chains));
	size_t total = 0;
	for (size_t row = 0; row < batch->count; row++)
		total += chains[row].depth;
	SJ_TRY_ALLOC(sj_vec_reserve(&query->fetched, total));
	for (size_t row = 0, first = 0; row < batch->count; first += chains[row++].depth)
		query->answers.at[row] = (struct symjet_answer){
			frames[row], query->fetched.at + first, chains[row].depth, 0};
	return symjet_lines_get(query->lines, frames, chains, batch->count, query->encoder.demangle,
				query->fetched.at);
}

static enum symjet_result name_lines_by_ids(struct sjpy_query *query)
{
	enum symjet_result result = fetch_lines(query);
	if (result == SYMJET_NOT_FOUND) // another thread has made an id expire
		return name_by_strings(query);
	SJPY_TRY(sjpy_check(&query->encoder.failure, result));
	return write_answers(query);
}

static enum symjet_result take_rows(struct sjpy_query *query, const struct sjpy_input *input,
				    size_t first, size_t most)
{
	size_t count = SJ_MIN(input->count - first, most);
	return sj_vec_reserve(&query->frames, count) &&
			       sjpy_rows_take(&query->rows, query->space, input, first, count)
		       ? SYMJET_OK
		       : sjpy_no_memory(&query->encoder.failure);
}

// Takes some rows from `first` on, and leaves their frames in the query.
static enum symjet_result name_rows(struct sjpy_query *query, const struct sjpy_input *input,
				    size_t first)
{
	const struct sjpy_output *out = &query->output;
	SJPY_TRY(take_rows(query, input, first, ROWS_BY_IDS));
	bool goes_by_ids = !query->has_budget;
	if (query->has_budget && !out->lists)
		SJPY_TRY(sjpy_encoder_hold_loaded(&query->encoder, &query->rows.batch,
						  &goes_by_ids));
	if (goes_by_ids)
		return out->lists ? name_lines_by_ids(query) : name_by_ids(query);
	sjpy_encoder_let_go(&query->encoder);
	SJPY_TRY(take_rows(query, input, first, ROWS_BY_STRINGS));
	return name_by_strings(query);
}

static enum symjet_result write_frames(struct sjpy_query *query)
{
	const struct sjpy_output out = query->output;
	const size_t first = query->done, count = query->rows.count;
	const struct symjet_frame *frames = query->frames.at;
	if (out.statuses)
		for (size_t i = 0; i < count; i++)
			out.statuses[first + i] = (int8_t)symjet_frame_status(&frames[i]);
	if (out.offsets)
		for (size_t i = 0; i < count; i++) {
			out.offsets[first + i] = frames[i].offset;
			if (frames[i].offset == SYMJET_NO_OFFSET)
				clear_bit_if(out.offset_validity, first + i, true);
		}
	SJPY_TRY(write_dsos(query, SJPY_DSOS, count, out.dsos, out.dso_validity));
	return write_dsos(query, SJPY_BUILD_IDS, count, out.build_ids, out.build_id_validity);
}

enum symjet_result sjpy_query_append(struct sjpy_query *query, const struct sjpy_input *input)
{
	for (size_t first = 0; first < input->count; first += query->rows.count) {
		SJPY_TRY(name_rows(query, input, first));
		if (query->has_budget)
			sjpy_encoder_let_go(&query->encoder);
		SJPY_TRY(write_frames(query));
		query->done += query->rows.count;
	}
	return SYMJET_OK;
}

const char *sjpy_query_error(const struct sjpy_query *query)
{
	return query->encoder.failure.message;
}

void sjpy_query_strings(const struct sjpy_query *query, enum sjpy_dictionary_kind kind,
			struct sjpy_strings *strings)
{
	const struct sjpy_dictionary *dictionary = &query->encoder.dictionaries[kind];
	*strings = (struct sjpy_strings){dictionary->strings.list.count, dictionary->size};
}

void sjpy_query_copy_strings(const struct sjpy_query *query, enum sjpy_dictionary_kind kind,
			     size_t first, int32_t *offsets, char *bytes)
{
	sjpy_dictionary_copy(&query->encoder.dictionaries[kind], first, offsets, bytes);
}

void sjpy_query_copy_list(const struct sjpy_query *query, enum sjpy_list list, uint32_t *values,
			  uint8_t *validity)
{
	sjpy_levels_copy(&query->levels, list, values, validity);
}
