// Address spaces as nothing but a list of events, read backwards for each query.
// A zeroed model is empty; free(model.at) ends it.
#pragma once

#include "base/vec.h"

typedef SJ_VEC(struct symjet_event) map_model; // in the order that they take effect

void map_model_add(map_model *model, struct symjet_event event);

// Forgets the processes that symjet_retire() would.
void map_model_retire(map_model *model, uint64_t watermark);

// The event that mapped the address, or NULL.
const struct symjet_event *map_model_find(const map_model *model, uint32_t pid, uint64_t time,
					  uint64_t addr);
