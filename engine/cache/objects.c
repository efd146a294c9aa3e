#include "engine/cache/objects.h"

#include <stdio.h>

#include "base/limits.h"
#include "engine/cache/rule_set.h"
#include "engine/cache/sparse_object.h"
#include "engine/sync/threads.h"
#include "io/dwarf/calls.h"

static void port_init(struct sj_port *port, struct sj_object *object, enum sj_side side,
		      struct sj_shape shape)
{
	*port = (struct sj_port){.link = &sj_empty_view,
				 .closed = &sj_empty_view,
				 .view = &sj_empty_view,
				 .object = object,
				 .side = side,
				 .shape = shape};
}

// Drops the queue's reference to the object. A failure is ignored: whoever still needs the table
// will meet it again.
static void load_in_background(struct sj_errand *errand, bool is_cancelled)
{
	SJ_AUTO(sj_object_release)
	struct sj_object *object = SJ_CONTAINER(errand, struct sj_object, errand);
	struct symjet_cache *cache = object->cache;
	pthread_mutex_lock(&cache->lock);
	bool wants_all = object->wants_all,
	     is_wanted = wants_all ||
			 (object->is_requested && object->symbols_load.state != SJ_LOADING);
	object->wants_all = false;
	pthread_mutex_unlock(&cache->lock);
	if (is_cancelled || !is_wanted || sj_object_hold(object) != SYMJET_OK)
		return;
	if (wants_all)
		sj_object_read_all(object);
	sj_object_let_go_unused(object);
}

void sj_object_init(struct sj_object *object, const struct sj_object_type *type,
		    struct symjet_cache *cache, enum symjet_dso_kind kind, const char *name)
{
	object->type = type;
	object->cache = cache;
	object->kind = kind;
	object->name = name;
	object->errand.run = load_in_background;
	atomic_init(&object->refs, 1);
	for (enum sj_side side = SJ_BY_OFFSET; side <= SJ_BY_OBJDUMP; side++)
		port_init(&object->whole[side], object, side, (struct sj_shape){0});
}

void sj_object_revive(struct sj_object *object)
{
	if (sj_is_listed(&object->idle))
		sj_list_remove(&object->cache->idle_objects, &object->idle);
	sj_object_acquire(object);
}

static void withdraw(struct sj_object *object)
{
	if (sj_is_listed(&object->idle))
		sj_list_remove(&object->cache->idle_objects, &object->idle);
	if (object->is_findable)
		sj_set_remove(&object->cache->objects, object->hash, object);
	sj_dossiers_unwatch(object->cache->stores.dossiers, &object->watcher);
	sj_unbind(object);
	sj_rules_drop(object);
}

static void destroy(struct sj_object *object)
{
	for (struct sj_headers *headers = object->headers, *next; headers; headers = next) {
		next = headers->replaced;
		sj_layout_deinit(&headers->layout);
		free(headers);
	}
	sj_instructions_destroy(&(struct sj_instructions *){object->instructions});
	object->type->destroy(object);
}

static struct sj_object *oldest_idle(const struct symjet_cache *cache)
{
	return SJ_CONTAINER(cache->idle_objects.first, struct sj_object, idle);
}

// Drops what may be the last reference. Returns an object to destroy, or NULL.
static struct sj_object *drop(struct sj_object *object)
{
	struct symjet_cache *cache = object->cache;
	SJ_LOCKED(&cache->lock);
	if (atomic_fetch_sub_explicit(&object->refs, 1, memory_order_acq_rel) != 1)
		return NULL;
	if (cache->is_shared && object->type->is_kept_idle && object->binding) {
		sj_list_append(&cache->idle_objects, &object->idle);
		if (cache->idle_objects.count <= SJ_MAX_IDLE_DSOS)
			return NULL;
		object = oldest_idle(cache);
	}
	withdraw(object);
	return object;
}

void sj_object_release(struct sj_object **pointer)
{
	struct sj_object *object = SJ_TAKE(*pointer);
	if (!object)
		return;
	for (unsigned refs = object->refs; refs > 1;)
		if (atomic_compare_exchange_weak(&object->refs, &refs, refs - 1))
			return;
	if ((object = drop(object)))
		destroy(object);
}

void sj_objects_deinit(struct symjet_cache *cache)
{
	while (cache->idle_objects.first) {
		struct sj_object *object = oldest_idle(cache);
		withdraw(object);
		destroy(object);
	}
	sj_set_deinit(&cache->objects);
	sj_set_deinit(&cache->ports);
}

static uint64_t hash_of(const struct sj_port *port)
{
	return sj_hash_mix(sj_hash_mix((uintptr_t)port->object, port->shape.pgoff),
			   port->shape.length);
}

static bool is_like(const void *item, const void *key)
{
	const struct sj_port *a = item, *b = key;
	return a->object == b->object && sj_shapes_equal(a->shape, b->shape);
}

enum symjet_result sj_port_open(struct sj_object *object, enum sj_side side, struct sj_shape shape,
				struct sj_port **out)
{
	if (side == SJ_BY_OBJDUMP || !shape.length) {
		*out = &object->whole[side];
		return SYMJET_OK;
	}
	struct symjet_cache *cache = object->cache;
	const struct sj_port like = {.object = object, .shape = shape};
	SJ_LOCKED(&cache->lock);
	struct sj_port *port = sj_set_find(&cache->ports, hash_of(&like), is_like, &like);
	if (!port) {
		SJ_AUTO_FREE struct sj_port *made = malloc(sizeof *made);
		SJ_TRY_ALLOC(made && sj_set_add(&cache->ports, hash_of(&like), made));
		port = SJ_TAKE(made);
		port_init(port, object, side, shape);
		sj_list_append(&object->ports, &port->siblings);
		sj_port_connect(port);
		if (sj_load_is_unsettled(&object->symbols_load, 0))
			sj_ports_hide(object);
	}
	port->refs++;
	*out = port;
	return SYMJET_OK;
}

void sj_port_close(struct sj_port *port)
{
	if (!port->shape.length)
		return;
	struct symjet_cache *cache = port->object->cache;
	SJ_LOCKED(&cache->lock);
	if (--port->refs)
		return;
	sj_set_remove(&cache->ports, hash_of(port), port);
	sj_list_remove(&port->object->ports, &port->siblings);
	free(port);
}

void sj_object_hold_as_it_is(struct sj_object *object)
{
	SJ_LOCKED(&object->cache->lock);
	if (!object->holds++)
		sj_bindings_pin(object);
}

void sj_object_let_go_unused(struct sj_object *object)
{
	SJ_LOCKED(&object->cache->lock);
	if (!--object->holds)
		sj_bindings_unpin(object);
}

enum symjet_result sj_object_hold(struct sj_object *object)
{
	struct symjet_cache *cache = object->cache;
	pthread_mutex_lock(&cache->lock);
	if (!object->holds++)
		sj_bindings_pin(object);
	object->is_requested = false;
	pthread_mutex_unlock(&cache->lock);
	enum symjet_result result =
		object->type->load_symbols ? object->type->load_symbols(object) : SYMJET_OK;
	if (result != SYMJET_OK)
		sj_object_let_go(object);
	return result;
}

void sj_object_let_go(struct sj_object *object)
{
	struct symjet_cache *cache = object->cache;
	pthread_mutex_lock(&cache->lock);
	if (!--object->holds)
		sj_bindings_unpin(object);
	sj_budget_trim(&cache->budget);
	pthread_mutex_unlock(&cache->lock);
	sj_rcu_reclaim(&cache->reclaimer, SJ_RECLAIM_IF_IDLE);
}

enum symjet_result sj_object_load_headers(struct sj_object *object)
{
	return object->type->load_headers ? object->type->load_headers(object) : SYMJET_OK;
}

enum symjet_result sj_object_queue(struct sj_object *object, struct sj_errand *errand, bool must)
{
	bool added;
	struct sj_object *queued = sj_object_acquire(object);
	enum symjet_result result = sj_errands_add(&object->cache->errands, errand, must, &added);
	if (!added)
		sj_object_release(&queued);
	return result;
}

enum symjet_result sj_object_request(struct sj_object *object, bool must)
{
	struct symjet_cache *cache = object->cache;
	bool is_due = sj_load_is_due(&object->symbols_load, sj_coarse_ms());
	if (!is_due && !must)
		return SYMJET_OK;
	pthread_mutex_lock(&cache->lock);
	const struct sj_binding *binding = object->binding;
	bool is_sparse = binding && sj_build_extent(binding->build) == SJ_SOME_GROUPS,
	     is_needed = is_due ? object->symbols_load.state != SJ_LOADING : is_sparse;
	object->is_requested = is_needed;
	object->wants_all |= must && is_needed;
	pthread_mutex_unlock(&cache->lock);
	return is_needed ? sj_object_queue(object, &object->errand, must) : SYMJET_OK;
}

void sj_object_rescan(struct sj_object *object)
{
	SJ_LOCKED(&object->cache->lock);
	sj_object_rescan_locked(object);
}

void sj_object_rescan_locked(struct sj_object *object)
{
	sj_rules_rescan(object);
	if (object->type->rescan)
		object->type->rescan(object);
	if (object->binding)
		sj_lines_rescan(&object->binding->lines);
	object->cache->renewals++;
}

static enum symjet_result find_symbol(struct sj_object *object, uint32_t id, bool demangle,
				      struct symjet_symbol *symbol)
{
	if (object->type->growing)
		return object->type->growing->get_symbol(object, id, symbol) ? SYMJET_OK
									     : SYMJET_NOT_FOUND;
	const struct sj_binding *binding =
		atomic_load_explicit(&object->binding, memory_order_acquire);
	while (binding && id - binding->first_id >= binding->build->id_count)
		binding = binding->older;
	return binding ? sj_object_read_symbol(object, binding->build, id - binding->first_id,
					       demangle, symbol)
		       : SYMJET_NOT_FOUND;
}

enum symjet_result sj_object_symbol(struct sj_object *object, uint32_t id, bool demangle,
				    struct symjet_symbol *out)
{
	struct symjet_symbol symbol;
	enum symjet_result result = find_symbol(object, id, demangle, &symbol);
	if (result == SYMJET_NOT_FOUND)
		return sj_fail(result, "%s has no symbol %u, or has changed since", object->name,
			       id);
	if (result == SYMJET_OK)
		*out = symbol;
	return result;
}

static void describe_tables(struct sj_object *object, struct symjet_dso_info *info)
{
	SJ_LOCKED(&object->cache->lock);
	const struct sj_headers *headers = object->headers;
	const struct sj_binding *binding = object->binding;
	if (headers) {
		const struct sj_layout *layout = &headers->layout;
		info->elf_class = layout->header.elf_class;
		info->byte_order = layout->header.byte_order;
		info->machine = layout->header.machine;
		info->build_id = layout->header.build_id;
		info->segments = layout->segments;
		info->segment_count = layout->segment_count;
		info->has_offsets = layout->has_offsets;
	}
	if (!binding) {
		info->status = sj_status_shown(
			sj_load_failure(headers ? &object->symbols_load : &object->headers_load));
		return;
	}
	info->loaded = true;
	info->stripped = binding->build->is_stripped;
	info->symbol_count = binding->build->symbol_count;
}

void sj_object_describe(struct sj_object *object, struct symjet_dso_info *info)
{
	info->name = object->name;
	info->kind = object->kind;
	describe_tables(object, info);
	if (object->type->describe)
		object->type->describe(object, info);
}
