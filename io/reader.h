// Buffered reading of a file or pipe, by bytes or by lines.
#pragma once

#include "base/text.h"
#include "base/vec.h"

struct sj_reader {
	int fd; // borrowed
	const char *name;
	uint64_t offset; // of the first byte not yet consumed
	size_t line;     // how many have been consumed
	sj_bytes buffer;
	size_t used; // of the buffer
	bool ended;
};

void sj_reader_deinit(struct sj_reader *reader);

// Gives the unconsumed bytes: at least `size`, unless the file ends first. They
// stay valid until the next peek.
enum symjet_result sj_reader_peek(struct sj_reader *reader, size_t size, struct sj_text *bytes);

// Consumes bytes, read or not. Passing unread ones needs a seekable file.
enum symjet_result sj_reader_skip(struct sj_reader *reader, uint64_t size);

// Consumes a line and gives it trimmed, or a NULL text at the end. A last line
// without a newline counts only if `take_unfinished`.
enum symjet_result sj_reader_line(struct sj_reader *reader, bool take_unfinished,
				  struct sj_text *line);

// Parses one line of a table. SYMJET_BAD_DATA, which needs no message, if it is no row.
typedef enum symjet_result sj_row_fn(void *context, struct sj_text line);

// Feeds `parse` every line but blank ones, # comments and a leading title. A bad row fails the
// whole file, since the addresses of a skipped row would be taken for another row's. `shape` says
// what a row looks like, for the error message. `root` is as for sj_open_regular(); without it,
// `path` is the user's own and may be a pipe.
enum symjet_result sj_read_rows(const char *root, const char *path, const char *shape,
				sj_row_fn *parse, void *context);

// The same for rows that end in a name, where a blank or a CR may be part of the name.
// Each row keeps its end, with the newline if it has one.
enum symjet_result sj_read_untrimmed_rows(const char *path, const char *shape, sj_row_fn *parse,
					  void *context);
