// Gives an engine the kernel that a plan describes.
#pragma once

#include "engine/locate/kernel_plan.h"

// Makes the tables, and replaces the kernel's maps from `time` on.
enum symjet_result sj_kernel_install(struct symjet_engine *engine,
				     const struct sj_kernel_plan *plan, uint64_t time);
