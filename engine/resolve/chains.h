#pragma once

#include "symjet.h"

// symjet_resolve_lines(), with `spans` as for sj_resolve().
enum symjet_result sj_resolve_lines(struct symjet_engine *engine, const struct symjet_batch *batch,
				    struct symjet_frame *frames, struct symjet_chain *chains,
				    uint8_t *spans);
