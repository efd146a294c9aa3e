// The flags and the questions of llvm-symbolizer.
#pragma once

// `argv[0]` is the program's name, or the verb. Gives the exit status.
int run_llvm_symbolizer(int argc, char **argv);
