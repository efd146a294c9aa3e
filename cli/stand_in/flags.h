// What both stand-ins need to read their flags.
#pragma once

#include "cli/stand_in/session.h"

// What getopt returned. It exits if that is a flag that is unknown, or lacks its value.
int checked_flag(int flag, char *const *argv);

// Both programs read more flags from @FILE. That must not pass for an address.
void refuse_option_files(char *const *arguments);

void add_debug_dir(struct session *session, const char *path);
