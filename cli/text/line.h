// One line of text input, as people and programs write it.
#pragma once

#include "base/text.h"
#include "symjet.h"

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

struct address_line {
	uint64_t addr;
	uint32_t pid;
	bool has_pid;
	bool is_return;          // a caller in a stack
	struct sj_text build_id; // hex digits; empty for "-", which says that there is none
	// A frame of a stack trace may name its file. `addr` is then an objdump address in that
	// file, or counts from `symbol` if there is one.
	struct sj_text file, symbol;
	uint64_t runtime_addr; // with `symbol`
	const char *fault;     // of a bad line
};

// `text` has no newline.
enum line_kind address_line_parse(const struct address_syntax *syntax, struct sj_text text,
				  struct address_line *line);
