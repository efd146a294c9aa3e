// debuginfod: whether it is on, its progress, and what became of its downloads.
#pragma once

#include "cli/options.h"

// For the options of an engine or a cache. NULL if it has been turned off.
const struct symjet_debuginfod *downloads_settings(const struct options *options);

// Says nothing if no server was asked.
void downloads_say_totals(void);
