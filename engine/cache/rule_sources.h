// Where an object's unwind rules come from.
#pragma once

#include "engine/cache/rule_set.h"

// The object's headers have been read. `eh_frame` is that of its first source, or NULL. `*source`
// stays NULL if it has none of this kind, or only a damaged one. Fails only on a passing fault.
enum symjet_result sj_rule_source_open(struct sj_object *object, enum sj_rule_origin origin,
				       const struct sj_cfi *eh_frame,
				       struct sj_rule_source **source, bool *lacks_file);
