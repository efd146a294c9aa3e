#include "io/reader.h"

#include <fcntl.h>

#include "base/limits.h"
#include "io/file.h"

enum {
	READ_SIZE = 64 << 10
};

void sj_reader_deinit(struct sj_reader *reader)
{
	free(reader->buffer.at);
}

enum symjet_result sj_reader_peek(struct sj_reader *reader, size_t size, struct sj_text *bytes)
{
	sj_bytes *buffer = &reader->buffer;
	while (buffer->count - reader->used < size && !reader->ended) {
		if (reader->used) {
			buffer->count -= reader->used;
			memmove(buffer->at, buffer->at + reader->used, buffer->count);
			reader->used = 0;
		}
		SJ_TRY_ALLOC(sj_vec_reserve(buffer, READ_SIZE));
		ssize_t count = read(reader->fd, buffer->at + buffer->count,
				     buffer->capacity - buffer->count);
		if (count < 0 && errno != EINTR)
			return sj_fail_errno(errno, reader->name);
		buffer->count += count > 0 ? (size_t)count : 0;
		reader->ended = !count;
	}
	*bytes = (struct sj_text){buffer->at + reader->used, buffer->at + buffer->count};
	return SYMJET_OK;
}

enum symjet_result sj_reader_skip(struct sj_reader *reader, uint64_t size)
{
	size_t buffered = SJ_MIN(size, reader->buffer.count - reader->used);
	if (size > buffered && lseek(reader->fd, (off_t)(size - buffered), SEEK_CUR) < 0)
		return sj_fail_errno(errno, reader->name);
	reader->used += buffered;
	reader->offset += size;
	return SYMJET_OK;
}

// As sj_reader_line(), but gives the line whole, with its newline.
static enum symjet_result take_line(struct sj_reader *reader, bool take_unfinished,
				    struct sj_text *line)
{
	const char *newline = NULL;
	for (size_t scanned = 0; !newline; scanned = sj_text_length(*line)) {
		SJ_TRY(sj_reader_peek(reader, scanned + 1, line));
		if (sj_text_length(*line) == scanned)
			break;
		newline = memchr(line->at + scanned, '\n', sj_text_length(*line) - scanned);
		if ((size_t)((newline ? newline : line->end) - line->at) > SJ_MAX_LINE)
			return sj_fail(SYMJET_TOO_LARGE, "%s:%zu: line longer than %zu MiB",
				       reader->name, reader->line + 1, SJ_MAX_LINE / SJ_MIB);
	}
	if (!newline && (!take_unfinished || line->at == line->end)) {
		*line = (struct sj_text){0};
		return SYMJET_OK;
	}
	line->end = newline ? newline + 1 : line->end;
	reader->line++;
	return sj_reader_skip(reader, sj_text_length(*line));
}

static struct sj_text trimmed(struct sj_text line)
{
	sj_text_drop(&line, "\n");
	sj_text_trim(&line);
	return line;
}

enum symjet_result sj_reader_line(struct sj_reader *reader, bool take_unfinished,
				  struct sj_text *line)
{
	SJ_TRY(take_line(reader, take_unfinished, line));
	if (line->at)
		*line = trimmed(*line);
	return SYMJET_OK;
}

// A damaged first row must not pass for a title: rows hold a long hex number.
static bool may_be_title(struct sj_text line)
{
	size_t run = 0;
	for (; line.at < line.end && run < 8; line.at++)
		run = sj_digit_values[(uint8_t)*line.at] ? run + 1 : 0;
	return run < 8;
}

static enum symjet_result read_rows(const char *root, const char *path, const char *shape,
				    bool keep_ends, sj_row_fn *parse, void *context)
{
	SJ_AUTO_CLOSE int fd = -1;
	struct stat status;
	SJ_TRY(root ? sj_open_regular(root, path, &fd, &status)
		    : sj_open_in(NULL, path, O_RDONLY, &fd));
	SJ_AUTO(sj_reader_deinit) struct sj_reader reader = {.fd = fd, .name = path};
	size_t rows = 0, title = 0;
	for (struct sj_text whole = {0};;) {
		SJ_TRY(take_line(&reader, true, &whole));
		if (!whole.at)
			break;
		struct sj_text line = trimmed(whole);
		if (reader.line == 1 && sj_text_is_utf16(line))
			return sj_fail(SYMJET_BAD_DATA, "%s: UTF-16 text; save it as UTF-8", path);
		if (line.at == line.end || *line.at == '#')
			continue;
		bool may_hold_cr = rows || (keep_ends && whole.end[-1] == '\n');
		if (!may_hold_cr && memchr(line.at, '\r', sj_text_length(line)))
			return sj_fail(SYMJET_BAD_DATA,
				       "%s:%zu: lines end in a lone CR; save it with LF or CRLF",
				       path, reader.line);
		if (keep_ends)
			line.end = whole.end;
		enum symjet_result result = memchr(line.at, '\0', sj_text_length(line))
						    ? SYMJET_BAD_DATA
						    : parse(context, line);
		if (result == SYMJET_OK)
			rows++;
		else if (result != SYMJET_BAD_DATA)
			return sj_fail(result, "%s:%zu: %s", path, reader.line,
				       symjet_last_error());
		else if (!rows && !title && may_be_title(line))
			title = reader.line;
		else
			return sj_fail(result, "%s:%zu: expected %s", path, reader.line, shape);
	}
	return title && !rows ? sj_fail(SYMJET_BAD_DATA, "%s:%zu: expected %s", path, title, shape)
			      : SYMJET_OK;
}

enum symjet_result sj_read_rows(const char *root, const char *path, const char *shape,
				sj_row_fn *parse, void *context)
{
	return read_rows(root, path, shape, false, parse, context);
}

enum symjet_result sj_read_untrimmed_rows(const char *path, const char *shape, sj_row_fn *parse,
					  void *context)
{
	return read_rows(NULL, path, shape, true, parse, context);
}
