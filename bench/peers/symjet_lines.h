// A one-file workload through symjet's calls for source lines.
#pragma once

#include "bench/peers/symjet_peer.h"

struct line_client {
	struct symjet_engine *engine;
	struct symjet_lines *lines;
	uint32_t dso;
	struct symjet_frame frames[BATCH_ROWS];
	struct symjet_chain chains[BATCH_ROWS];
	struct symjet_level levels[FETCH_ROWS * SYMJET_MAX_DEPTH];
};

// Loads the file's symbols, but none of its lines.
struct line_client *line_client_create(struct workload *workload, size_t threads);
void line_client_destroy(struct line_client *client);

// Compiles every unit. Ends the program if there is none, or one is damaged.
void line_client_compile(struct line_client *client);

// Fills `frames` and `chains` for the batch that starts at row `first`.
void line_client_resolve(struct line_client *client, const struct workload *workload, size_t first);

// Fills `levels` for up to FETCH_ROWS rows of that batch.
void line_client_fetch(struct line_client *client, size_t first, size_t count);
