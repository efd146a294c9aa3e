// An object's lines: finding them, sharing them with other objects of its build, and holding them.
//
//   object --> binding --> line set --> a table for each unit
//                 `--> build <--'
//
// Unless it says otherwise, a call may take the cache's lock, and is made outside read-side
// sections. It fails only on a passing fault.
#pragma once

#include "engine/cache/binding.h"

// A zeroed one holds nothing.
struct sj_line_hold {
	struct sj_object *object;         // held; the reference is the caller's
	const struct sj_binding *binding; // NULL if it has no symbols
	struct sj_line_set *set;          // NULL then too, or if it has yet to be loaded
};

// Unless it `waits`, this loads nothing, and asks for what is absent in the background.
enum symjet_result sj_line_hold_acquire(struct sj_object *object, bool waits,
					struct sj_line_hold *hold);
void sj_line_hold_release(struct sj_line_hold *hold);

// Compiles units of a held set, with the help of background threads. Unless it `waits`, it leaves
// all to them. The list may have a unit several times, and is used up.
enum symjet_result sj_line_hold_compile(const struct sj_line_hold *hold, sj_units *units,
					bool waits);
enum symjet_result sj_line_hold_compile_all(const struct sj_line_hold *hold);

// As sj_object_request().
enum symjet_result sj_object_request_lines(struct sj_object *object, bool must);

// Whether a row without lines may yet get some, from a file that `supply` has deferred.
// That may have come since `set` was read: sj_lines_bind() clears `retry_at` only afterwards.
static inline bool sj_binding_awaits_lines(const struct sj_binding *binding,
					   const struct sj_line_set *set)
{
	return set->was_provisional && (binding->lines.retry_at || binding->lines.set != set);
}

// For readers: NULL if they must be loaded first.
static inline const struct sj_line_set *sj_binding_lines(const struct sj_binding *binding)
{
	struct sj_line_set *set = atomic_load_explicit(&binding->lines.set, memory_order_acquire);
	if (set)
		sj_budget_note_use(&set->resident);
	return set;
}
