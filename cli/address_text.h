// Lines of ADDR, PID ADDR or BUILD-ID ADDR, as people and programs write them.
#pragma once

#include "base/text.h"
#include "symjet.h"

struct address_syntax {
	bool decimal;
	bool by_build_id;
	bool addr_first; // a header has said that the columns are the other way round
};

enum line_kind {
	LINE_EMPTY,
	LINE_ROW,
	LINE_BAD
};

struct address_line {
	uint64_t addr;
	uint32_t pid;
	bool has_pid;
	struct sj_text build_id; // hex digits; empty for "-", which says that there is none
	const char *fault;       // of a bad line
};

// `text` has no newline.
enum line_kind address_line_parse(const struct address_syntax *syntax, struct sj_text text,
				  struct address_line *line);

// For the first line that is not empty: whether it is a header, which may set the order of columns.
bool address_line_is_header(struct address_syntax *syntax, struct sj_text text);
