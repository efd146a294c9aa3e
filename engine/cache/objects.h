// The life of an object of any kind: references, holds, ports and loading. Unless it says
// otherwise, a call may take the cache's lock, and is made outside read-side sections.
#pragma once

#include "engine/cache/object.h"
#include "engine/cache/shared.h"

// For the types: sets up a zeroed object, with one reference. `name` is borrowed.
void sj_object_init(struct sj_object *object, const struct sj_object_type *type,
		    struct symjet_cache *cache, enum symjet_dso_kind kind, const char *name);

// Needs a reference, or a read-side section in which a DSO of the object was found. Takes no
// lock, and accepts NULL.
static inline struct sj_object *sj_object_acquire(struct sj_object *object)
{
	if (object)
		atomic_fetch_add_explicit(&object->refs, 1, memory_order_relaxed);
	return object;
}

// The same under the cache's lock, for an object from its set, which may be idle.
void sj_object_revive(struct sj_object *object);

// Accepts NULL, and clears the pointer. No reader may still come upon it through this reference.
void sj_object_release(struct sj_object **object);

// For the end of the cache.
void sj_objects_deinit(struct symjet_cache *cache);

// The port for maps of one shape, which holds no reference to the object.
enum symjet_result sj_port_open(struct sj_object *object, enum sj_side side, struct sj_shape shape,
				struct sj_port **port);
void sj_port_close(struct sj_port *port);

// Loads the table if it is due, and keeps it and every later one until it is let go. Fails,
// without holding, only on a passing fault.
enum symjet_result sj_object_hold(struct sj_object *object);
void sj_object_let_go(struct sj_object *object);

// Variants of the two calls above. The first loads nothing. The second evicts nothing, since a
// table that was loaded in the background has had no chance to be used.
void sj_object_hold_as_it_is(struct sj_object *object);
void sj_object_let_go_unused(struct sj_object *object);

// Queues one of its errands, as sj_errands_add(). The errand gets a reference.
enum symjet_result sj_object_queue(struct sj_object *object, struct sj_errand *errand, bool must);

// Reads the headers alone, if they are due.
enum symjet_result sj_object_load_headers(struct sj_object *object);

// Asks for the table in the background. With `must`, fails unless a thread will load all of it;
// otherwise the caller will hold it soon, and this is only a head start.
enum symjet_result sj_object_request(struct sj_object *object, bool must);

// Makes the next use look for what was missing. The `_locked` variant needs the cache's lock.
void sj_object_rescan(struct sj_object *object);
void sj_object_rescan_locked(struct sj_object *object);

// For a held object. Takes none of the cache's locks.
enum symjet_result sj_object_symbol(struct sj_object *object, uint32_t id, bool demangle,
				    struct symjet_symbol *symbol);

// Fills a zeroed `info`.
void sj_object_describe(struct sj_object *object, struct symjet_dso_info *info);
