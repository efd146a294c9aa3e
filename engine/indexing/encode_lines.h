// Cutting a build's lines into the even units of a stored index.
#pragma once

#include "engine/cache/line_set.h"
#include "io/stored/records.h"

// All units of the set are compiled. Appends their records, and sets the head's stretches.
enum symjet_result sj_encode_lines(const struct sj_line_set *set, struct sj_stored_head *head,
				   struct sj_stored_body *body);
