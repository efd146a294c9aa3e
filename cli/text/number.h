// Addresses and pids, in the spellings that tools print.
#pragma once

#include "base/text.h"

// Reads a whole word: digits, with or without 0x, in [...] or [<...>], after a plus or before a
// colon, and grouped by underscores or a backtick. Decimal ones may be negative, or end in ".0".
bool read_address(struct sj_text word, bool decimal, uint64_t *addr);

// Whether the word is an address that could not be a pid or a count: it has 0x, brackets or at
// least 8 digits.
bool is_clearly_address(struct sj_text word);

// Decimal, or -1 for the kernel. A table with empty cells saves 4242 as 4242.0.
bool read_pid(struct sj_text word, uint32_t *pid);
