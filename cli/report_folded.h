// report's folded: "command;outermost;...;sampled weight", a line for each stack.
#pragma once

#include "cli/profile.h"

enum symjet_result write_folded(const struct profile *profile);
