#include "engine/cache/probe.h"

#include "engine/cache/binding.h"

static enum symjet_status absence(const struct sj_object *object, const struct sj_load *load,
				  const struct sj_asker *asker)
{
	bool is_due = sj_load_is_due(load, asker->now_ms) && object != asker->loaded;
	enum symjet_status failure = sj_load_failure(load);
	return is_due || !failure ? SYMJET_PENDING : failure;
}

static const struct sj_layout *layout_for(const struct sj_port *port,
					  const struct sj_headers *headers, uint64_t time,
					  struct sj_inferred_layout *inferred,
					  enum symjet_status *status)
{
	if (headers->turn_up.before && time < headers->turn_up.time) {
		*status = headers->turn_up.before;
		return NULL;
	}
	*status = SYMJET_WRONG_BUILD;
	return sj_layout_of_map(&headers->layout, port->shape, inferred);
}

const struct sj_layout *sj_port_layout(const struct sj_port *port, const struct sj_asker *asker,
				       uint64_t time, struct sj_inferred_layout *inferred,
				       enum symjet_status *status)
{
	const struct sj_object *object = port->object;
	if (object->type->growing)
		return &sj_identity_layout;
	const struct sj_headers *headers =
		atomic_load_explicit(&object->headers, memory_order_acquire);
	bool is_due =
		sj_load_is_due(&object->headers_load, asker->now_ms) && object != asker->loaded;
	if (headers && !is_due)
		return layout_for(port, headers, time, inferred, status);
	*status = absence(object, &object->headers_load, asker);
	return NULL;
}

static struct symjet_frame missed(const struct sj_port *port, const struct sj_layout *layout,
				  uint64_t addr, enum symjet_status status)
{
	uint64_t offset = addr;
	if (status != SYMJET_PENDING && sj_load_failure(&port->object->symbols_load) == SJ_DEFERRED)
		status = SJ_DEFERRED;
	if (port->side == SJ_BY_OBJDUMP && !(layout && sj_objdump_to_offset(layout, addr, &offset)))
		offset = SYMJET_NO_OFFSET;
	return (struct symjet_frame){offset, status, 0};
}

// Undoes the evictor's hiding of a port. The link is swapped only if it is this binding's own
// `hidden`, so an eviction is never undone. While the link has that value, `port->view` belongs to
// the same binding.
static void show(struct sj_port *port, const struct sj_binding *binding, uint64_t now_ms)
{
	const struct sj_view *hidden = &binding->hidden;
	sj_budget_note_use(&binding->build->resident);
	if (atomic_load_explicit(&port->link, memory_order_acquire) != hidden ||
	    sj_load_is_unsettled(&port->object->symbols_load, now_ms))
		return;
	const struct sj_view *view = atomic_load_explicit(&port->view, memory_order_acquire);
	// A rescan may have hidden the port meanwhile.
	if (atomic_compare_exchange_strong(&port->link, &hidden, view) &&
	    sj_load_is_unsettled(&port->object->symbols_load, now_ms))
		atomic_compare_exchange_strong(&port->link, &view, hidden);
}

static enum symjet_status find(const struct sj_build *build, struct sj_needs *needs, uint64_t addr,
			       struct sj_hit *hit)
{
	enum sj_build_extent extent = sj_build_extent(build);
	if (extent == SJ_WHOLE_TABLE)
		return sj_table_find(&build->table, addr, hit) ? SYMJET_RESOLVED : SYMJET_NO_SYMBOL;
	bool is_asked = needs && needs->build == build;
	if (extent == SJ_SOME_GROUPS && !is_asked)
		return SYMJET_PENDING;
	uint32_t group;
	enum symjet_status status = sj_sparse_find(build->sparse, addr, hit, &group);
	if (status == SYMJET_PENDING && is_asked && needs->count < SJ_COUNT(needs->groups))
		needs->groups[needs->count++] = group;
	return status;
}

struct symjet_frame sj_port_probe(struct sj_port *port, const struct sj_asker *asker, uint64_t addr,
				  uint64_t time)
{
	const struct sj_object *object = port->object;
	const struct sj_binding *binding =
		atomic_load_explicit(&object->binding, memory_order_acquire);
	bool is_due = sj_load_is_due(&object->symbols_load, asker->now_ms);
	if (!binding || (is_due && object != asker->loaded)) {
		const struct sj_headers *headers =
			atomic_load_explicit(&object->headers, memory_order_acquire);
		return missed(port, headers ? &headers->layout : NULL, addr,
			      absence(object, &object->symbols_load, asker));
	}
	show(port, binding, asker->now_ms);

	struct sj_inferred_layout inferred;
	enum symjet_status status;
	const struct sj_layout *layout =
		layout_for(port, binding->headers, time, &inferred, &status);
	if (!layout)
		return missed(port, NULL, addr, status);
	uint64_t objdump_addr = addr;
	if (port->side == SJ_BY_OFFSET && !sj_offset_to_objdump(layout, addr, &objdump_addr))
		return missed(port, layout, addr,
			      layout->has_offsets       ? SYMJET_NO_SYMBOL
			      : object->may_get_offsets ? SYMJET_PENDING
							: SYMJET_NO_FILE);
	struct sj_hit hit;
	if ((status = find(binding->build, asker->needs, objdump_addr, &hit)))
		return missed(port, layout, addr, status);
	return (struct symjet_frame){objdump_addr - hit.symbol_start,
				     binding->first_id + hit.symbol, 0};
}

bool sj_object_has_table(const struct sj_object *object)
{
	const struct sj_binding *binding =
		atomic_load_explicit(&object->binding, memory_order_acquire);
	return binding && sj_build_extent(binding->build) != SJ_SOME_GROUPS;
}
