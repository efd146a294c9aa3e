// report's top: self and total, by symbol, DSO or command.
#pragma once

#include "cli/profile.h"

enum symjet_result write_top(const struct profile *profile);
