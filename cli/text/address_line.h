// What one line of text input asks about.
#pragma once

#include "base/text.h"
#include "symjet.h"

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
