#include "levels.h"

#include <stdlib.h>

// Rows whose levels are fetched together.
#define GROUP 256

static void let_go(struct sjpy_levels *levels)
{
	symjet_lines_destroy(SJ_TAKE(levels->lines));
	sj_map_clear(&levels->functions);
	sj_map_clear(&levels->files);
}

void sjpy_levels_deinit(struct sjpy_levels *levels)
{
	symjet_lines_destroy(levels->lines);
	sj_map_deinit(&levels->functions);
	sj_map_deinit(&levels->files);
	free(levels->fetched.at);
	for (size_t i = 0; i < SJPY_LISTS; i++)
		free(levels->values[i].at);
}

static bool has(uint32_t lists, enum sjpy_list list)
{
	return lists >> list & 1;
}

static enum symjet_result encode(struct sjpy_encoder *encoder, enum sjpy_dictionary_kind kind,
				 struct sj_map *known, const char *text, size_t length,
				 uint32_t *value)
{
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

static enum symjet_result append_fetched(struct sjpy_levels *levels, struct sjpy_encoder *encoder,
					 uint32_t lists)
{
	size_t count = levels->fetched.count;
	if (count > INT32_MAX - levels->count)
		return sjpy_fail(&encoder->failure, SYMJET_TOO_LARGE,
				 "the rows of one call have 2**31 levels: resolve fewer rows");
	uint32_t *out[SJPY_LISTS] = {0};
	for (enum sjpy_list list = 0; list < SJPY_LISTS; list++) {
		if (!has(lists, list))
			continue;
		if (!sj_vec_reserve(&levels->values[list], count))
			return sjpy_no_memory(&encoder->failure);
		out[list] = levels->values[list].at + levels->count;
		levels->values[list].count += count;
	}
	for (size_t i = 0; i < count; i++) {
		const struct symjet_level *level = &levels->fetched.at[i];
		if (out[SJPY_LIST_FUNCTION])
			SJPY_TRY(encode(encoder, SJPY_FUNCTIONS, &levels->functions,
					level->function, level->function_length,
					&out[SJPY_LIST_FUNCTION][i]));
		if (out[SJPY_LIST_FILE])
			SJPY_TRY(encode(encoder, SJPY_FILES, &levels->files, level->file,
					level->file_length, &out[SJPY_LIST_FILE][i]));
		if (out[SJPY_LIST_LINE])
			out[SJPY_LIST_LINE][i] = level->line;
		if (out[SJPY_LIST_COLUMN])
			out[SJPY_LIST_COLUMN][i] = level->column;
	}
	levels->count += count;
	return SYMJET_OK;
}

static enum symjet_result add_group(struct sjpy_levels *levels, struct sjpy_encoder *encoder,
				    uint32_t lists, const struct symjet_frame *frames,
				    const struct symjet_chain *chains, size_t count, int32_t *ends)
{
	size_t total = 0;
	for (size_t row = 0; row < count; row++) {
		total += chains[row].depth;
		ends[row] = (int32_t)(levels->count + total);
	}
	levels->fetched.count = 0;
	if (!sj_vec_reserve(&levels->fetched, total))
		return sjpy_no_memory(&encoder->failure);
	bool demangle = encoder->demangle && has(lists, SJPY_LIST_FUNCTION);
	enum symjet_result result = symjet_lines_get(levels->lines, frames, chains, count, demangle,
						     levels->fetched.at);
	if (result != SYMJET_NOT_FOUND) {
		SJPY_TRY(sjpy_check(&encoder->failure, result));
		levels->fetched.count = total;
		return append_fetched(levels, encoder, lists);
	}
	if (count == 1) {
		levels->fetched.at[levels->fetched.count++] = (struct symjet_level){0};
		*ends = (int32_t)(levels->count + 1);
		return append_fetched(levels, encoder, lists);
	}
	for (size_t row = 0; row < count; row++)
		SJPY_TRY(add_group(levels, encoder, lists, frames + row, chains + row, 1,
				   ends + row));
	return SYMJET_OK;
}

// The budget cannot evict what is held, but a new hold has to look each string up again.
// So a hold lasts for as long as the cache keeps its size.
static enum symjet_result let_go_if_cache_changed(struct sjpy_levels *levels,
						  struct sjpy_encoder *encoder)
{
	struct symjet_stats stats = {.size = sizeof stats};
	SJPY_TRY(sjpy_check(&encoder->failure, symjet_engine_stats(encoder->engine, &stats)));
	if (stats.table_bytes != levels->table_bytes)
		let_go(levels);
	levels->table_bytes = stats.table_bytes;
	return SYMJET_OK;
}

enum symjet_result sjpy_levels_add(struct sjpy_levels *levels, struct sjpy_encoder *encoder,
				   uint32_t lists, const struct symjet_frame *frames,
				   const struct symjet_chain *chains, size_t count, int32_t *ends)
{
	if (!levels->lines)
		SJPY_TRY(sjpy_check(&encoder->failure,
				    symjet_lines_create(encoder->engine, &levels->lines)));
	for (size_t first = 0; first < count; first += GROUP)
		SJPY_TRY(add_group(levels, encoder, lists, frames + first, chains + first,
				   SJ_MIN(count - first, GROUP), ends + first));
	return let_go_if_cache_changed(levels, encoder);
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
