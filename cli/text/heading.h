// What may stand above the first row: a line such as sep=;, a title, and a header.
#pragma once

#include "cli/text/header.h"

// Zeroed at first but for `syntax` and `space`.
struct heading {
	struct address_syntax syntax; // for the lines that follow
	enum symjet_space space;
	struct header header; // the latest header; zeroed if there is none
	size_t bad_lines;     // so far; each may yet be a title
	bool is_over;         // no header can follow
};

// The lines at the start of a text that belong to the heading, and give no rows.
struct skipped {
	size_t bytes, lines;
	const char *fault; // why the header, the last of those lines, makes the input unusable
};

// Reads whole lines until the heading is over. If the text ends first, call it again with the text
// that follows.
struct skipped heading_read(struct heading *heading, struct sj_text text);
