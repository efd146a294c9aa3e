// Chains as text: "inner a.h:1:5 < outer a.c:2:7". What is unknown is "?", or 0.
#pragma once

#include "symjet.h"

#define CHAIN_TEXT_MAX 2048

void levels_text(const struct symjet_level *levels, size_t count, char text[CHAIN_TEXT_MAX]);

// Resolves one address, and fetches its chain.
enum symjet_result chain_text(struct symjet_engine *engine, struct symjet_batch batch,
			      uint64_t addr, bool demangle, char text[CHAIN_TEXT_MAX]);
