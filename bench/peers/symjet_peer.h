// Workloads through symjet's public calls.
#pragma once

#include "bench/peers/peer.h"

// Rows whose strings are fetched by one call.
#define FETCH_ROWS 256

struct symjet_engine *engine_create(enum symjet_search search, size_t threads);
void engine_add_scene(struct symjet_engine *engine, const struct scene *scene);
struct symjet_event map_event(const struct scene *scene, uint32_t pid,
			      const struct mapping *mapping);

void engine_resolve(struct symjet_engine *engine, const struct workload *workload, size_t first,
		    size_t count, struct symjet_frame *frames);

// Checks the answer to every row, which also loads every table.
void engine_check(struct symjet_engine *engine, const struct workload *workload);

// One thread's use of an engine. The last two are as in struct peer.
struct client *client_create(struct symjet_engine *engine);
void client_destroy(struct client *client);
void client_resolve(void *state, const struct workload *workload, size_t first, size_t count);
void client_fetch_names(void *state, size_t count);
