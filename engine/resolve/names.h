// A hold on names is the DSO's object itself, with a reference and a hold.
#pragma once

#include "engine/cache/object.h"

static inline struct sj_object *sj_names_object(struct symjet_names *names)
{
	return (struct sj_object *)names;
}
