// The flags and the output of GNU addr2line.
#pragma once

// `argv[0]` is the program's name, or the verb. Gives the exit status.
int run_addr2line(int argc, char **argv);
