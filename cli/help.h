#pragma once

// Paragraphs, ending with NULL.
extern const char *const help_text[];

// Prints the parts, which end with NULL, to standard output.
_Noreturn void exit_with_text(const char *const *parts);
