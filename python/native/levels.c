#include "levels.h"

#include <stdlib.h>

void sjpy_levels_deinit(struct sjpy_levels *levels)
{
	for (size_t i = 0; i < SJPY_DICTIONARIES; i++)
		sj_map_deinit(&levels->known[i]);
	for (size_t i = 0; i < SJPY_LISTS; i++)
		free(levels->values[i].at);
}

void sjpy_levels_clear(struct sjpy_levels *levels)
{
	levels->count = 0;
	for (size_t i = 0; i < SJPY_LISTS; i++)
		levels->values[i].count = 0;
}

void sjpy_levels_forget_strings(struct sjpy_levels *levels)
{
	for (size_t i = 0; i < SJPY_DICTIONARIES; i++)
		sj_map_clear(&levels->known[i]);
}

static enum symjet_result encode(struct sjpy_encoder *encoder, enum sjpy_dictionary_kind kind,
				 struct sjpy_levels *levels, const char *text, size_t length,
				 uint32_t *value)
{
	struct sj_map *known = &levels->known[kind];
	*value = text ? (uint32_t)sj_map_get(known, (uintptr_t)text) : 0;
	if (*value || !text)
		return SYMJET_OK;
	int32_t index;
	SJPY_TRY(sjpy_dictionary_add(&encoder->dictionaries[kind], text, length, &encoder->failure,
				     &index));
	*value = (uint32_t)index + 1;
	return sj_map_set(known, (uintptr_t)text, *value) ? SYMJET_OK
							  : sjpy_no_memory(&encoder->failure);
}

enum symjet_result sjpy_levels_symbols(struct sjpy_levels *levels, struct sjpy_encoder *encoder,
				       const struct symjet_answer *answers, size_t count,
				       int32_t *indexes)
{
	for (size_t row = 0; row < count; row++) {
		const struct symjet_level *last = &answers[row].levels[answers[row].depth - 1];
		uint32_t value = 0;
		if (symjet_frame_status(&answers[row].frame) == SYMJET_RESOLVED)
			SJPY_TRY(encode(encoder, SJPY_SYMBOLS, levels, last->function,
					last->function_length, &value));
		indexes[row] = value ? (int32_t)value - 1 : SJPY_NULL;
	}
	return SYMJET_OK;
}

static enum symjet_result value_of(struct sjpy_levels *levels, struct sjpy_encoder *encoder,
				   enum sjpy_list list, const struct symjet_level *level,
				   uint32_t *value)
{
	if (list == SJPY_LIST_FUNCTION)
		return encode(encoder, SJPY_FUNCTIONS, levels, level->function,
			      level->function_length, value);
	if (list == SJPY_LIST_FILE)
		return encode(encoder, SJPY_FILES, levels, level->file, level->file_length, value);
	*value = list == SJPY_LIST_LINE ? level->line : level->column;
	return SYMJET_OK;
}

enum symjet_result sjpy_levels_add(struct sjpy_levels *levels, struct sjpy_encoder *encoder,
				   uint32_t lists, const struct symjet_answer *answers,
				   size_t count, int32_t *ends)
{
	size_t end = levels->count;
	for (size_t row = 0; row < count; row++)
		ends[row] = (int32_t)(end += answers[row].depth);
	if (end > INT32_MAX)
		return sjpy_fail(&encoder->failure, SYMJET_TOO_LARGE,
				 "the rows of one call have 2**31 levels: resolve fewer rows");
	for (enum sjpy_list list = 0; list < SJPY_LISTS; list++) {
		if (!(lists >> list & 1))
			continue;
		if (!sj_vec_reserve(&levels->values[list], end - levels->count))
			return sjpy_no_memory(&encoder->failure);
		levels->values[list].count = end;
		uint32_t *value = levels->values[list].at + levels->count;
		for (size_t row = 0; row < count; row++)
			for (size_t i = 0; i < answers[row].depth; i++)
				SJPY_TRY(value_of(levels, encoder, list, &answers[row].levels[i],
						  value++));
	}
	levels->count = end;
	return SYMJET_OK;
}

void sjpy_levels_copy(const struct sjpy_levels *levels, enum sjpy_list list, uint32_t *values,
		      uint8_t *validity)
{
	bool is_index = list == SJPY_LIST_FUNCTION || list == SJPY_LIST_FILE;
	for (size_t i = 0; i < levels->count; i++) {
		uint32_t value = levels->values[list].at[i];
		values[i] = value - (is_index && value);
		if (!value)
			validity[i / 8] &= (uint8_t) ~(1 << i % 8);
	}
}
