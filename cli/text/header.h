// A line that names columns, and which of them to read.
#pragma once

#include "cli/text/line.h"

#define NO_ADDRESS_COLUMN "no column is named as the address; call that one addr"

struct header {
	struct columns columns; // `addr` is NO_COLUMN if none is named as an address
	char separator;
	size_t name_count;  // columns that have a name
	bool is_addr_plain; // the address column has a name such as addr, not one that only ends so
	bool is_addr_guessed; // the address column's name is unknown, but the only other is `owner`
	bool is_all_known;    // each name is one that such tables commonly have
	const char *fault;    // why it cannot be used, if it is a header
};

// False unless the line could be a list of column names. Only this line is looked at, so many
// titles pass too. `space` is what the addresses are said to be.
bool header_parse(const struct address_syntax *syntax, enum symjet_space space, struct sj_text text,
		  struct header *header);
