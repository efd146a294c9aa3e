#pragma once

#include "profile/profile.h"

// symjet_profile_merge(). With `is_baseline`, the other's files and origins are marked as such.
enum symjet_result sj_profile_merge(struct symjet_profile *profile,
				    const struct symjet_profile *other, bool is_baseline);
