// Gives an engine the kernel that a plan describes.
#pragma once

#include "engine/locate/kernel_plan.h"

// A plan, and its tables. A zeroed one is empty.
struct sj_prepared_kernel {
	struct sj_kernel_plan plan;
	// For each of the plan's tables. NULL for a module's file, which is read when it is needed.
	SJ_VEC(struct sj_object *) objects;
};

void sj_prepared_kernel_deinit(struct sj_prepared_kernel *kernel);

// Makes the tables of its plan. It changes nothing of the engine, so any thread may.
enum symjet_result sj_kernel_make_tables(struct symjet_engine *engine,
					 struct sj_prepared_kernel *kernel);

// Replaces the kernel's maps from `time` on.
enum symjet_result sj_kernel_install(struct symjet_engine *engine,
				     const struct sj_prepared_kernel *kernel, uint64_t time);
