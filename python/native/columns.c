#include "columns.h"

#include <stdlib.h>

#include "encoder.h"
#include "levels.h"
#include "rows.h"

struct sjpy_query {
	enum symjet_space space;
	struct sjpy_output output;
	size_t done; // rows
	struct sjpy_encoder encoder;
	struct sjpy_levels levels;
	struct symjet_frame frames[SJPY_BATCH];
	struct symjet_chain chains[SJPY_BATCH];
	struct sjpy_scratch scratch;
};

struct sjpy_query *sjpy_query_create(struct symjet_engine *engine, enum symjet_space space,
				     bool demangle, const struct sjpy_output *output)
{
	struct sjpy_query *query = malloc(sizeof *query);
	if (!query)
		return NULL;
	query->space = space;
	query->output = *output;
	query->done = 0;
	query->levels = (struct sjpy_levels){0};
	if (output->lists)
		output->list_offsets[0] = 0;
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
	free(query);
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
	SJPY_TRY(sjpy_encode_dsos(&query->encoder, kind, query->frames, count,
				  indexes + query->done));
	mark_nulls(indexes, validity, query->done, count);
	return SYMJET_OK;
}

static enum symjet_result write_batch(struct sjpy_query *query, size_t count)
{
	const struct sjpy_output out = query->output;
	const size_t first = query->done;
	struct symjet_frame *frames = query->frames;
	// First, since it may turn a frame into a miss.
	if (out.symbols) {
		bool may_have_nulls;
		SJPY_TRY(sjpy_encode_symbols(&query->encoder, frames, count, out.symbols + first,
					     &may_have_nulls));
		if (may_have_nulls)
			mark_nulls(out.symbols, out.symbol_validity, first, count);
	}
	if (out.lists)
		SJPY_TRY(sjpy_levels_add(&query->levels, &query->encoder, out.lists, frames,
					 query->chains, count, out.list_offsets + first + 1));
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
	struct symjet_chain *chains = query->output.lists ? query->chains : NULL;
	for (size_t first = 0; first < input->count; first += SJPY_BATCH) {
		size_t left = input->count - first, count = left < SJPY_BATCH ? left : SJPY_BATCH;
		SJPY_TRY(sjpy_check(&query->encoder.failure,
				    sjpy_resolve_rows(query->encoder.engine, query->space, input,
						      first, count, &query->scratch, query->frames,
						      chains)));
		SJPY_TRY(write_batch(query, count));
		query->done += count;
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
			     int32_t *offsets, char *bytes)
{
	sjpy_dictionary_copy(&query->encoder.dictionaries[kind], offsets, bytes);
}

void sjpy_query_copy_list(const struct sjpy_query *query, enum sjpy_list list, uint32_t *values,
			  uint8_t *validity)
{
	sjpy_levels_copy(&query->levels, list, values, validity);
}
