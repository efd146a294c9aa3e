// The plain lookup behind a port. It handles every case, one address at a time, inside a read-side
// section. Search routines must agree with it.
#pragma once

#include "engine/cache/object.h"

// The groups of a sparse build that lookups have missed.
struct sj_needs {
	struct sj_build *build;
	size_t count;
	uint32_t groups[256];
};

// Who asks, and when.
struct sj_asker {
	// Fixed for a whole call, so that a failure just recorded is never due for a retry.
	uint64_t now_ms;
	// The object that this call loaded last. The outcome of that load is accepted even if
	// another is due, or a steady stream of rescans could keep the call from returning.
	const struct sj_object *loaded;
	// Of the one sparse build that may answer, since its asker will read what it lacks. Else
	// NULL.
	struct sj_needs *needs;
};

// The frame has no DSO. It is SYMJET_PENDING if the object must be loaded first, and may be
// SJ_DEFERRED.
struct symjet_frame sj_port_probe(struct sj_port *port, const struct sj_asker *asker, uint64_t addr,
				  uint64_t time);

// The layout that places the port's addresses, which may be made in `inferred`. Else NULL, and
// `*status` is why, or SYMJET_PENDING if the headers must be loaded first.
const struct sj_layout *sj_port_layout(const struct sj_port *port, const struct sj_asker *asker,
				       uint64_t time, struct sj_inferred_layout *inferred,
				       enum symjet_status *status);

// Whether the object has a table that answers at this moment, even one that is due for renewal.
bool sj_object_has_table(const struct sj_object *object);
