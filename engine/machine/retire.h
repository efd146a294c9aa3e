// Forgetting the past. symjet_retire() is here too.
#pragma once

#include "engine/machine/machine.h"

// Forgets every process, the kernel and the watermark. Ids expire as they do on retiring.
enum symjet_result sj_retire_all(struct symjet_engine *engine);
