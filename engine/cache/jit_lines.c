#include "engine/cache/jit_lines.h"

#include <stdio.h>

#include "base/arithmetic.h"
#include "base/limits.h"
#include "io/jit/lines.h"

void sj_jit_lines_deinit(struct sj_jit_lines *lines)
{
	sj_map_deinit(&lines->announced);
	sj_map_deinit(&lines->spans);
	sj_strings_deinit(&lines->files);
	free(lines->unread.at);
	free(lines->rows.at);
}

bool sj_jit_lines_note(struct sj_jit_lines *lines, const struct sj_jit_code *record,
		       uint32_t number)
{
	struct sj_unread_lines unread = {sj_map_get(&lines->announced, record->start), number,
					 (uint32_t)SJ_MIN(record->size, UINT32_MAX)};
	// A file that has been rewritten may repeat code whose lines have been read.
	bool is_new = number != SJ_NO_CODE && unread.record && !sj_map_get(&lines->spans, number);
	return (!is_new || sj_vec_push(&lines->unread, unread)) &&
	       sj_map_set(&lines->announced, record->start, record->lines_at);
}

void sj_jit_lines_forget(struct sj_jit_lines *lines)
{
	sj_map_clear(&lines->announced);
	lines->unread.count = 0;
}

static void keep_problem(struct sj_jit_lines *lines)
{
	if (!*lines->problem)
		snprintf(lines->problem, sizeof lines->problem, "%.*s", SJ_PROBLEM_MAX - 1,
			 symjet_last_error());
}

void sj_jit_lines_give_up(struct sj_jit_lines *lines)
{
	keep_problem(lines);
	lines->lacking_count += (uint32_t)lines->unread.count;
	lines->unread.count = 0;
}

static enum symjet_result add_rows(struct sj_jit_lines *lines,
				   const struct sj_jit_line_reader *reader)
{
	if (reader->lines.count > SJ_MAX_JIT_LINES - lines->rows.count ||
	    lines->files.arena.bytes > SJ_MAX_NAME_BYTES)
		return sj_fail(SYMJET_TOO_LARGE, "%s: more than %zu lines or %zu MiB of file names",
			       reader->name, SJ_MAX_JIT_LINES, SJ_MAX_NAME_BYTES / SJ_MIB);
	const struct sj_string *file = NULL;
	SJ_EACH (line, &reader->lines) {
		if (!file || line->file.at != line[-1].file.at)
			file = sj_strings_intern(&lines->files, line->file.at,
						 sj_text_length(line->file));
		SJ_TRY_ALLOC(file &&
			     sj_vec_push(&lines->rows,
					 (struct sj_jit_row){(uint32_t)line->offset, file->number,
							     line->line, line->column}));
	}
	return SYMJET_OK;
}

static enum symjet_result load_one(struct sj_jit_lines *lines, const struct sj_code *code,
				   struct sj_jit_line_reader *reader, struct sj_unread_lines unread)
{
	struct sj_jit_code about = {.start = code->start,
				    .size = unread.size,
				    .name = {code->name, code->name + code->length}};
	uint64_t first = lines->rows.count;
	enum symjet_result result = sj_jit_lines_read(reader, unread.record, &about);
	result = result ? result : add_rows(lines, reader);
	if (!sj_is_passing(result) &&
	    !sj_map_set(&lines->spans, unread.code, first << 32 | (lines->rows.count - first + 1)))
		result = sj_no_memory();
	if (sj_is_passing(result)) {
		lines->rows.count = first;
		return result;
	}
	if (result != SYMJET_OK) {
		keep_problem(lines);
		lines->damaged_count++;
	}
	return SYMJET_OK;
}

enum symjet_result sj_jit_lines_load(struct sj_jit_lines *lines, const struct sj_code_store *store,
				     int fd, const char *name)
{
	SJ_AUTO(sj_jit_line_reader_deinit)
	struct sj_jit_line_reader reader = {.fd = fd, .name = name};
	SJ_TRY(sj_jitdump_header_read(fd, name, &reader.header));
	SJ_EACH (unread, &lines->unread)
		if (!sj_map_get(&lines->spans, unread->code))
			SJ_TRY(load_one(lines, &store->codes.at[unread->code], &reader, *unread));
	lines->unread.count = 0;
	return SYMJET_OK;
}

uint64_t sj_jit_lines_find(const struct sj_jit_lines *lines, uint32_t code, uint64_t offset)
{
	uint64_t span = sj_map_get(&lines->spans, code);
	size_t first = span >> 32, low = first, high = span ? first + (uint32_t)span - 1 : 0;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (lines->rows.at[middle].offset <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low > first && lines->rows.at[low - 1].line ? low : 0;
}

bool sj_jit_lines_get(const struct sj_jit_lines *lines, uint64_t id, struct symjet_level *level)
{
	if (!sj_is_from_one_to(id, lines->rows.count))
		return false;
	const struct sj_jit_row *row = &lines->rows.at[id - 1];
	const struct sj_string *file = lines->files.list.at[row->file];
	level->file = file->length ? file->text : NULL;
	level->file_length = file->length;
	level->line = row->line;
	level->column = row->column;
	return true;
}

void sj_jit_lines_describe(const struct sj_jit_lines *lines, struct symjet_line_info *info)
{
	info->compiled_units = (uint32_t)lines->spans.count + lines->lacking_count;
	info->units = info->compiled_units + (uint32_t)lines->unread.count;
	info->damaged_units = lines->damaged_count;
	info->lacking_units = lines->lacking_count;
	info->source = info->units ? SYMJET_LINES_JITDUMP : SYMJET_NO_LINES;
	snprintf(info->problem, sizeof info->problem, "%s", lines->problem);
}

size_t sj_jit_lines_bytes(const struct sj_jit_lines *lines)
{
	size_t entries =
		lines->announced.capacity + lines->spans.capacity + lines->files.set.map.capacity;
	return entries * sizeof(struct sj_map_entry) +
	       lines->unread.capacity * sizeof *lines->unread.at +
	       lines->rows.capacity * sizeof *lines->rows.at + lines->files.arena.bytes +
	       lines->files.list.capacity * sizeof *lines->files.list.at;
}
