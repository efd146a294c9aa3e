// A stack trace prints the instruction that a signal interrupted just as it prints a return
// address. But that address is exact, and the byte before it may be another function's.
#pragma once

#include "cli/named_files.h"

// The last line of a text, trimmed, that is neither blank nor what gdb's `bt full` says of a frame
// without variables. Empty if there is none.
struct sj_text last_line_of(struct sj_text text);

// Clears `is_return` if the line above, or the code, shows that no call returns to the frame. `dso`
// is from named_files_place(), or 0.
enum symjet_result check_for_signal(struct named_files *files, struct sj_text above, uint32_t dso,
				    struct address_line *frame);
