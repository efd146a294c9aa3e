// What both stand-ins need to read their flags.
#pragma once

#include "cli/stand_in/session.h"

// Returns `flag`, which getopt gave. Exits if the flag is unknown, or lacks its value.
int checked_flag(int flag, char *const *argv);

// The original programs read more flags from an argument @FILE. The stand-ins do not, and exit
// rather than take it for an address.
void refuse_option_files(char *const *arguments);

void add_debug_dir(struct session *session, const char *path);
