// convert: an address a line, or "-" where there is none.
#pragma once

#include "cli/job.h"

extern const struct sink convert_sink;
