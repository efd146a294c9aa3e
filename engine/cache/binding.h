// A binding is one generation of an object's symbols: a build, seen through one layout, with
// one range of symbol ids. Everything here needs the cache's lock.
#pragma once

#include "engine/cache/line_binding.h"
#include "engine/cache/object.h"

struct sj_binding {
	struct sj_view views[2]; // set once, when its build is whole
	// Immutable.
	struct sj_view hidden; // covers nothing, and tells whose table the budget has hidden
	struct sj_build *build;
	const struct sj_headers *headers;
	uint32_t first_id;
	// The generation before, kept while the object is held. Holders read it without the lock.
	struct sj_binding *older;

	struct sj_line_binding lines;
	struct sj_object *object;
	struct sj_inferred_view *inferred_views;
	struct sj_link siblings; // of one build
	struct sj_garbage garbage;
};

// Makes a build the object's table, in place of any other. Takes over the caller's reference
// and pin, unless memory runs out. Only a table that `may_go` is ever evicted.
enum symjet_result sj_bind(struct sj_object *object, struct sj_build *build,
			   const struct sj_headers *headers, uint32_t first_id, bool may_go);

// Drops the tables of an object that is not held.
void sj_unbind(struct sj_object *object);

// Pinning keeps an object's builds from being evicted. Pin when the object gets its first hold, and
// unpin when its last hold ends.
void sj_bindings_pin(struct sj_object *object);
void sj_bindings_unpin(struct sj_object *object);

// Points the ports of a build's objects at its table, once that has become whole.
void sj_bindings_connect(struct sj_build *build);

// Points a new port at its object's table, if there is one.
void sj_port_connect(struct sj_port *port);

// Makes the next lookup through each of the object's ports take the plain path, in probe.c.
void sj_ports_hide(struct sj_object *object);
