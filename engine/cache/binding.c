#include "engine/cache/binding.h"

// The view for maps from which one layout was inferred.
struct sj_inferred_view {
	struct sj_view view;
	uint64_t code_offset;
	struct sj_inferred_view *next;
};

// The length from the start of the table's hot zone over which objdump addresses and file offsets
// differ by one constant. Code may lie in several segments; the gaps between them do no harm if no
// symbol is there.
static uint64_t linear_span(const struct sj_table *table, const struct sj_layout *layout,
			    uint64_t base_offset)
{
	uint64_t base = table->hot.base, span = sj_layout_linear_span(layout, base);
	for (size_t i = 0; span && i < layout->segment_count; i++) {
		const struct symjet_segment *next = &layout->segments[i];
		uint64_t distance = next->objdump_addr - base;
		if (next->objdump_addr < base || distance < span || distance >= table->hot_span)
			continue;
		uint64_t more = sj_layout_linear_span(layout, next->objdump_addr);
		if (!more || next->file_offset - base_offset != distance ||
		    (distance > span &&
		     (sj_table_overlaps(table, base + span, next->objdump_addr - 1) ||
		      sj_layout_overlaps(layout, base_offset + span, next->file_offset - 1))))
			break;
		span = distance + SJ_MIN(more, table->hot_span);
	}
	return span;
}

static struct sj_view view_by_offset(const struct sj_binding *binding,
				     const struct sj_layout *layout)
{
	const struct sj_table *table = &binding->build->table;
	uint64_t offset = 0;
	sj_objdump_to_offset(layout, table->hot.base, &offset);
	return sj_view_of(table, offset, linear_span(table, layout, offset), binding->first_id,
			  true);
}

// If memory runs out, this gives the empty view, and rows take the plain lookup.
static const struct sj_view *inferred_view(struct sj_binding *binding,
					   const struct sj_inferred_layout *inferred)
{
	struct sj_inferred_view *known = binding->inferred_views;
	if (known && known->code_offset == inferred->code.file_offset)
		return &known->view;
	struct sj_inferred_view *made = sj_zeroed_lines(sizeof *made);
	if (!made)
		return &sj_empty_view;
	*made = (struct sj_inferred_view){view_by_offset(binding, &inferred->layout),
					  inferred->code.file_offset, known};
	binding->inferred_views = made;
	return &made->view;
}

static const struct sj_view *view_for(struct sj_binding *binding, const struct sj_port *port)
{
	if (!binding || binding->headers->turn_up.before || !sj_build_table(binding->build))
		return &sj_empty_view;
	struct sj_inferred_layout inferred;
	const struct sj_layout *layout =
		sj_layout_of_map(&binding->headers->layout, port->shape, &inferred);
	if (layout == &inferred.layout)
		return inferred_view(binding, &inferred);
	return layout ? &binding->views[port->side] : &sj_empty_view;
}

void sj_port_connect(struct sj_port *port)
{
	struct sj_binding *binding = port->object->binding;
	const struct sj_view *view = view_for(binding, port);
	atomic_store_explicit(&port->view, view, memory_order_release);
	atomic_store_explicit(&port->link, view, memory_order_release);
	if (binding)
		sj_budget_note_use(&binding->build->resident);
}

static void each_port(struct sj_object *object, void (*visit)(struct sj_port *port))
{
	visit(&object->whole[SJ_BY_OFFSET]);
	visit(&object->whole[SJ_BY_OBJDUMP]);
	SJ_EACH_LINK (link, &object->ports)
		visit(SJ_CONTAINER(link, struct sj_port, siblings));
}

static void hide_port(struct sj_port *port)
{
	const struct sj_binding *binding = port->object->binding;
	atomic_store_explicit(&port->link, &binding->hidden, memory_order_release);
}

void sj_ports_hide(struct sj_object *object)
{
	if (object->binding)
		each_port(object, hide_port);
}

static void destroy(struct sj_garbage *garbage)
{
	struct sj_binding *binding = SJ_CONTAINER(garbage, struct sj_binding, garbage);
	for (struct sj_inferred_view *next; binding->inferred_views;
	     binding->inferred_views = next) {
		next = binding->inferred_views->next;
		free(binding->inferred_views);
	}
	free(binding);
}

// Readers must no longer be able to reach the binding. It is freed after a grace period.
static void discard(struct sj_binding *binding)
{
	struct sj_build *build = binding->build;
	struct sj_reclaimer *reclaimer = &build->cache->reclaimer;
	sj_lines_unbind(&binding->lines);
	sj_list_remove(&build->bindings, &binding->siblings);
	sj_build_release(build);
	binding->garbage.release = destroy;
	sj_rcu_defer(reclaimer, &binding->garbage, sizeof *binding);
}

void sj_unbind(struct sj_object *object)
{
	struct sj_binding *binding = object->binding;
	if (!binding)
		return;
	// This comes first, so that a reader that finds no table also finds that a load is due.
	sj_load_evict(&object->symbols_load);
	atomic_store_explicit(&object->binding, NULL, memory_order_release);
	each_port(object, sj_port_connect);
	discard(binding);
	object->evicted_at = object->cache->budget.evicted_bytes;
}

static struct sj_build *build_of(struct sj_resident *resident)
{
	return SJ_CONTAINER(resident, struct sj_build, resident);
}

static struct sj_object *object_of(struct sj_link *link)
{
	return SJ_CONTAINER(link, struct sj_binding, siblings)->object;
}

static void hide_build(struct sj_resident *resident)
{
	SJ_EACH_LINK (link, &build_of(resident)->bindings)
		sj_ports_hide(object_of(link));
}

// A build's line sets go first: they are mostly far larger than its symbols, and evicting one may
// be enough. Otherwise each binding goes, and the last frees the build.
static void evict_build(struct sj_resident *resident)
{
	if (sj_lines_evict_one(build_of(resident)))
		return;
	struct sj_list *bindings = &build_of(resident)->bindings;
	for (size_t left = bindings->count; left; left--)
		sj_unbind(object_of(bindings->first));
}

static const struct sj_resident_type build_type = {hide_build, evict_build};

static void make_views(struct sj_binding *binding)
{
	const struct sj_table *table = sj_build_table(binding->build);
	const struct sj_layout *layout = &binding->headers->layout;
	if (!table)
		return;
	binding->views[SJ_BY_OFFSET] = view_by_offset(binding, layout);
	binding->views[SJ_BY_OBJDUMP] = sj_view_of(table, table->hot.base, UINT64_MAX,
						   binding->first_id, layout->is_identity);
}

void sj_bindings_connect(struct sj_build *build)
{
	SJ_EACH_LINK (link, &build->bindings) {
		struct sj_object *object = object_of(link);
		make_views(SJ_CONTAINER(link, struct sj_binding, siblings));
		each_port(object, sj_port_connect);
		if (sj_load_is_unsettled(&object->symbols_load, 0))
			sj_ports_hide(object);
	}
}

static void discard_older(struct sj_binding *binding)
{
	for (struct sj_binding *older = SJ_TAKE(binding->older), *next; older; older = next) {
		next = older->older;
		discard(older);
	}
}

enum symjet_result sj_bind(struct sj_object *object, struct sj_build *build,
			   const struct sj_headers *headers, uint32_t first_id, bool may_go)
{
	struct sj_binding *binding = sj_zeroed_lines(sizeof *binding);
	SJ_TRY_ALLOC(binding);
	*binding = (struct sj_binding){.hidden = sj_empty_view,
				       .build = build,
				       .headers = headers,
				       .first_id = first_id,
				       .older = object->binding,
				       .object = object};
	make_views(binding);
	sj_list_append(&build->bindings, &binding->siblings);
	if (may_go && !build->is_admitted) {
		build->is_admitted = true;
		build->resident.type = &build_type;
		sj_budget_admit(&object->cache->budget, &build->resident, sj_build_bytes(build),
				object->evicted_at);
	}
	atomic_store_explicit(&object->binding, binding, memory_order_release);
	each_port(object, sj_port_connect);
	if (!object->holds) {
		sj_build_unpin(build);
		discard_older(binding);
	}
	return SYMJET_OK;
}

void sj_bindings_pin(struct sj_object *object)
{
	const struct sj_binding *binding = object->binding;
	if (binding)
		sj_budget_pin(&binding->build->resident);
}

void sj_bindings_unpin(struct sj_object *object)
{
	struct sj_binding *latest = object->binding;
	for (const struct sj_binding *binding = latest; binding; binding = binding->older)
		sj_build_unpin(binding->build);
	if (latest)
		discard_older(latest);
}
