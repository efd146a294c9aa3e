#pragma once

#include "symjet.h"

// The one that it was opened with.
struct symjet_engine *sj_recording_engine(const struct symjet_recording *recording);
