// report's svg: a flame graph in one file. It reads as a picture without its script.
#pragma once

#include "cli/profile.h"

enum symjet_result write_flame_graph(const struct profile *profile);
