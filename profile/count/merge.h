#pragma once

#include "profile/profile.h"

// Like symjet_profile_merge(). With `is_baseline`, the files and origins of `other` are marked as
// the baseline's.
enum symjet_result sj_profile_merge(struct symjet_profile *profile,
				    const struct symjet_profile *other, bool is_baseline);
