// The lines of stack traces, without blanks at their ends.
#pragma once

#include "cli/text/address_line.h"

// gdb and the sanitizers number their frames, which makes them look like comments:
//   #1  0x000055555555513e in main () at a.c:3
//   #1 0x55d0c8a0113d  (/src/a.out+0x113d) (BuildId: 5f0c...)
bool is_numbered_frame(struct sj_text text);

// Returns the line's fault, or NULL.
const char *read_numbered_frame(struct sj_text text, struct address_line *line);

// Whether its text shows that the next frame was interrupted, by a signal or by the debugger:
//   #1  <signal handler called>
//   #1  <function called from gdb>
//   linux-vdso.so.1(__kernel_rt_sigreturn+0) [0xffff9a1b07dc]
bool is_signal_frame(struct sj_text text);

// Of backtrace_symbols(). False, and `line` untouched, for any other text.
//   ./a.out(main+0x9) [0x55d0c8a0113e]
bool read_glibc_frame(struct sj_text text, struct address_line *line);

// Finds a word such as [<ffffffff81000100>] in a line of the kernel's log. False if the line has
// none, or several.
bool find_kernel_frame(struct sj_text text, struct sj_text *word);
