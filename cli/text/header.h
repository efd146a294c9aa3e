// A line that names columns, and which of them to read.
#pragma once

#include "cli/text/line.h"

struct header {
	struct columns columns; // `addr` is NO_COLUMN if none is named as an address
	char separator;
	bool is_all_known; // each name is one that such tables commonly have
	const char *fault; // why it cannot be used, if it is a header
};

// False unless the line could be a list of names. It goes by the line alone, and so is also true
// of many a title. `space` is what the addresses are said to be.
bool header_parse(const struct address_syntax *syntax, enum symjet_space space, struct sj_text text,
		  struct header *header);
