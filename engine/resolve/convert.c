// Between runtime addresses, file offsets and objdump addresses, by headers alone.
#include <elf.h>

#include "engine/cache/file_object.h"
#include "engine/cache/objects.h"
#include "engine/resolve/lookup.h"

static enum symjet_status change_side(const struct sj_layout *layout, enum sj_side from,
				      enum sj_side to, uint64_t *addr)
{
	if (from == to || (to == SJ_BY_OBJDUMP ? sj_offset_to_objdump
					       : sj_objdump_to_offset)(layout, *addr, addr))
		return SYMJET_RESOLVED;
	return layout->has_offsets ? SYMJET_NO_SYMBOL : SYMJET_NO_FILE;
}

// The way back from an address in a DSO to where one process has it.
struct way_back {
	const struct sj_lookup *lookup;
	const struct sj_target *target;
	const struct sj_version *version;
	uint64_t time;
};

// The port through which a range shows the target's DSO; else NULL.
static const struct sj_port *port_to_target(const struct way_back *way,
					    const struct sj_range *range)
{
	const struct sj_port *port = range ? sj_range_port(range) : NULL;
	if (port)
		return range->id == way->target->dso ? port : NULL;
	bool is_jit = range && way->version->jit->id == way->target->dso;
	return is_jit ? way->target->port : NULL;
}

// How well a load bias fits: the segments whose first byte is mapped where it says.
static size_t support_for(const struct way_back *way, const struct sj_layout *layout,
			  uint64_t load_bias)
{
	size_t count = 0;
	for (size_t i = 0; i < layout->segment_count; i++) {
		uint64_t addr = layout->segments[i].objdump_addr + load_bias;
		const struct sj_range *range = sj_ranges_find(way->version->maps, addr);
		count += port_to_target(way, range) &&
			 addr - range->bias == layout->segments[i].file_offset;
	}
	return count;
}

// Segments may share a page of the file, which is then mapped once for each. The right map has
// the segment's permissions, and the other segments lie around it. Returns 0 if this one does
// not hold the address, and more the better it fits.
static size_t try_range(const struct way_back *way, uint64_t start, const struct sj_range *range,
			uint64_t *runtime_addr)
{
	const struct sj_port *port = port_to_target(way, range);
	if (!port)
		return 0;
	struct sj_inferred_layout inferred;
	enum symjet_status status;
	const struct sj_layout *layout =
		sj_port_layout(port, &way->lookup->asker, way->time, &inferred, &status);
	enum sj_side given = way->target->port->side;
	uint64_t addr = way->target->addr, objdump_addr = addr, beyond = 0;
	const struct symjet_segment *segment =
		layout && !change_side(layout, given, SJ_BY_OBJDUMP, &objdump_addr)
			? sj_segment_of_objdump(layout, objdump_addr)
			: NULL;
	if (given != port->side && (!layout || change_side(layout, given, port->side, &addr))) {
		if (!segment || !segment->file_size || port->side != SJ_BY_OFFSET)
			return 0;
		// .bss has no offset, but lies at a known distance from its segment's start.
		beyond = objdump_addr - segment->objdump_addr;
		addr = segment->file_offset;
	}
	addr += range->bias;
	if (addr < start || addr > range->last)
		return 0;
	*runtime_addr = addr + beyond;
	if (!segment || port->side != SJ_BY_OFFSET)
		return 1;
	bool is_data = range->flags & SJ_RANGE_DATA, is_code = segment->flags & PF_X;
	return is_data == is_code ? 0 : 1 + support_for(way, layout, *runtime_addr - objdump_addr);
}

static bool find_in_process(struct way_back way, const struct sj_process *process,
			    uint64_t *runtime_addr)
{
	way.version = sj_version_at(process, way.time);
	const struct sj_node *maps = way.version ? way.version->maps : NULL;
	size_t best = 0;
	for (struct sj_entry at = sj_tree_ceiling(maps, 0); at.value;
	     at = sj_tree_after(maps, at.key)) {
		uint64_t addr = 0;
		size_t fit = try_range(&way, at.key, at.value, &addr);
		if (fit > best) {
			best = fit;
			*runtime_addr = addr;
		}
	}
	return best > 0;
}

static struct symjet_location convert_row(const struct sj_lookup *lookup, enum symjet_space from,
					  enum symjet_space to, const struct sj_query *query)
{
	struct sj_target target = sj_lookup_target(lookup, from, query);
	if (!target.port)
		return (struct symjet_location){SYMJET_NO_OFFSET, SYMJET_NO_MAP, 0};
	struct symjet_location location = {from == to ? query->addr : target.addr, SYMJET_RESOLVED,
					   target.dso};
	enum sj_side side = to == SYMJET_SPACE_OBJDUMP ? SJ_BY_OBJDUMP : SJ_BY_OFFSET;
	if (from == to || (to != SYMJET_SPACE_RUNTIME && side == target.port->side))
		return location;

	struct sj_inferred_layout inferred;
	enum symjet_status absence = SYMJET_RESOLVED;
	const struct sj_layout *layout =
		sj_port_layout(target.port, &lookup->asker, query->time, &inferred, &absence);
	struct way_back way = {.lookup = lookup, .target = &target, .time = query->time};
	if (to != SYMJET_SPACE_RUNTIME || (!layout && absence == SYMJET_PENDING))
		location.status =
			layout ? change_side(layout, target.port->side, side, &location.addr)
			       : absence;
	else if (!find_in_process(way, sj_lookup_process(lookup, query->pid), &location.addr) &&
		 !find_in_process(way, lookup->kernel, &location.addr))
		location.status = layout ? SYMJET_NO_MAP : absence;
	const struct sj_object *object = target.port->object;
	if (location.status && layout && !layout->has_offsets && object->may_get_offsets)
		location.status = SYMJET_PENDING;
	if (location.status && location.status != SYMJET_PENDING &&
	    sj_load_failure(&object->headers_load) == SJ_DEFERRED)
		location.status = SJ_DEFERRED;
	if (location.status)
		location.addr = SYMJET_NO_OFFSET;
	return location;
}

enum symjet_result symjet_convert(struct symjet_engine *engine, const struct symjet_batch *given,
				  enum symjet_space to, struct symjet_location *locations)
{
	enum {
		ROWS_PER_SECTION = 1024
	};
	struct symjet_batch batch;
	SJ_TRY(sj_batch_copy(&batch, given));
	if ((unsigned)to > SYMJET_SPACE_OBJDUMP)
		return sj_fail(SYMJET_INVALID, "no such address space");
	struct sj_lookup lookup = {.engine = engine};
	for (size_t row = 0; row < batch.count;) {
		SJ_AUTO(sj_object_release) struct sj_object *unread = NULL;
		sj_lookup_begin(&lookup);
		for (size_t end = SJ_MIN(batch.count, row + ROWS_PER_SECTION); row < end; row++) {
			struct sj_query query = sj_batch_row(&batch, row);
			locations[row] = convert_row(&lookup, batch.space, to, &query);
			bool must_load = locations[row].status == SYMJET_PENDING;
			locations[row].status = sj_status_shown(locations[row].status);
			if (!must_load)
				continue;
			const struct sj_dso *dso =
				sj_registry_peek(&engine->registry, locations[row].dso);
			unread = dso ? sj_object_acquire(dso->object) : NULL;
			break;
		}
		sj_lookup_end(&lookup);
		if (unread) {
			sj_object_need_offsets(unread);
			SJ_TRY(sj_object_load_headers(unread));
			lookup.asker.loaded = unread;
		}
	}
	return SYMJET_OK;
}
