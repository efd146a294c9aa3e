// One line of text input, as people and programs write it.
#pragma once

#include "cli/text/address_line.h"

#define NO_COLUMN SIZE_MAX

// What a header has said.
struct columns {
	size_t count; // 0 without a header
	size_t addr;
	size_t owner; // the pid or the build-id; may be NO_COLUMN
};

struct address_syntax {
	bool decimal;
	bool by_build_id;
	char separator; // of the header, or from a line such as sep=;
	struct columns columns;
};

enum line_kind {
	LINE_EMPTY,
	LINE_ROW,
	LINE_BAD
};

// `text` has no newline.
enum line_kind address_line_parse(const struct address_syntax *syntax, struct sj_text text,
				  struct address_line *line);
