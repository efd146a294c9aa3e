// symjet_resolve() for callers that cache its answers, and so must know how long each stays true.
#pragma once

#include "symjet.h"

// For how long a row's answer holds, as far as its process is concerned.
enum sj_answer_span {
	SJ_WHILE_MAPS_STAND,
	SJ_WHILE_JIT_STANDS, // from the row's time on, until the maps or the JIT table change
	SJ_FOR_THE_MOMENT,
};

// `spans` gets an enum sj_answer_span for each row, unless it is NULL.
enum symjet_result sj_resolve(struct symjet_engine *engine, const struct symjet_batch *batch,
			      struct symjet_frame *frames, uint8_t *spans);
