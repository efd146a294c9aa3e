// --help and --version.
#pragma once

// Prints the lines that bear on any of this set of verbs.
_Noreturn void exit_with_help(int verbs);

// `parts` ends with NULL.
_Noreturn void exit_with_text(const char *const *parts);
