// Between runtime addresses, file offsets and objdump addresses, by headers alone.
#include <elf.h>

#include "engine/lookup.h"
#include "engine/registry.h"

static const struct sj_facts *facts_of(const struct sj_dso *dso)
{
	static const struct sj_facts identity = {.has_offsets = true, .is_identity = true};
	return dso->jit ? &identity : atomic_load_explicit(&dso->facts, memory_order_acquire);
}

static enum symjet_status change_side(const struct sj_facts *facts, enum sj_side from,
				      enum sj_side to, uint64_t *addr)
{
	if (from == to ||
	    (to == SJ_BY_OBJDUMP ? sj_offset_to_objdump : sj_objdump_to_offset)(facts, *addr, addr))
		return SYMJET_RESOLVED;
	return facts->has_offsets ? SYMJET_NO_SYMBOL : SYMJET_NO_FILE;
}

static bool is_of(const struct sj_range *range, const struct sj_dso *dso)
{
	return range && (range->flags & SJ_RANGE_JIT ? dso->jit != NULL : range->id == dso->id);
}

// How well a load bias fits: the segments whose first byte is mapped where it says.
static size_t support_for(const struct sj_node *maps, const struct sj_dso *dso,
			  const struct sj_facts *facts, uint64_t load_bias)
{
	size_t count = 0;
	for (size_t i = 0; i < facts->segment_count; i++) {
		uint64_t addr = facts->segments[i].objdump_addr + load_bias;
		const struct sj_range *range = sj_ranges_find(maps, addr);
		count += is_of(range, dso) && addr - range->bias == facts->segments[i].file_offset;
	}
	return count;
}

// Segments may share a page of the file, which is then mapped once for each. The
// right map has the segment's permissions, and the other segments lie around it.
static enum symjet_status find_in_maps(const struct sj_node *maps, const struct sj_target *target,
				       uint64_t *runtime_addr)
{
	const struct sj_facts *facts = facts_of(target->dso);
	uint64_t addrs[2] = {target->addr, target->addr}, beyond = 0;
	bool known[2];
	for (enum sj_side side = SJ_BY_OFFSET; side <= SJ_BY_OBJDUMP; side++)
		known[side] = side == target->side ||
			      (facts && !change_side(facts, target->side, side, &addrs[side]));
	const struct symjet_segment *segment =
		facts && known[SJ_BY_OBJDUMP] ? sj_segment_of_objdump(facts, addrs[SJ_BY_OBJDUMP])
					      : NULL;
	// .bss has no offset, but lies at a known distance from its segment's start.
	if (segment && segment->file_size && !known[SJ_BY_OFFSET]) {
		beyond = addrs[SJ_BY_OBJDUMP] - segment->objdump_addr;
		addrs[SJ_BY_OFFSET] = segment->file_offset;
		known[SJ_BY_OFFSET] = true;
	}
	size_t best = 0;
	for (struct sj_entry at = sj_tree_ceiling(maps, 0); at.value;
	     at = sj_tree_after(maps, at.key)) {
		const struct sj_range *range = at.value;
		enum sj_side side = range->flags & SJ_RANGE_OBJDUMP;
		uint64_t addr = addrs[side] + range->bias;
		if (!is_of(range, target->dso) || !known[side] || addr < at.key ||
		    addr > range->last)
			continue;
		size_t fit = 1;
		if (segment && side == SJ_BY_OFFSET) {
			if (!(segment->flags & PF_X) != !!(range->flags & SJ_RANGE_DATA))
				continue;
			addr += beyond;
			fit += support_for(maps, target->dso, facts, addr - addrs[SJ_BY_OBJDUMP]);
		}
		if (fit > best) {
			best = fit;
			*runtime_addr = addr;
		}
	}
	return best ? SYMJET_RESOLVED : SYMJET_NO_MAP;
}

static struct symjet_location convert_row(const struct sj_lookup *lookup, enum symjet_space from,
					  enum symjet_space to, const struct sj_query *query)
{
	struct sj_target target = sj_lookup_target(lookup, from, query);
	if (!target.dso)
		return (struct symjet_location){SYMJET_NO_OFFSET, SYMJET_NO_MAP, 0};
	struct symjet_location location = {from == to ? query->addr : target.addr, SYMJET_RESOLVED,
					   target.dso->id};
	enum sj_side side = to == SYMJET_SPACE_OBJDUMP ? SJ_BY_OBJDUMP : SJ_BY_OFFSET;
	if (from == to || (to != SYMJET_SPACE_RUNTIME && side == target.side))
		return location;

	const struct sj_facts *facts = facts_of(target.dso);
	enum symjet_status absence =
		facts ? SYMJET_RESOLVED : sj_lookup_absence(lookup, target.dso);
	if (to != SYMJET_SPACE_RUNTIME || absence == SYMJET_PENDING) {
		location.status =
			!facts ? absence : change_side(facts, target.side, side, &location.addr);
	} else if (find_in_maps(sj_maps_at(sj_lookup_process(lookup, query->pid), query->time),
				&target, &location.addr) &&
		   find_in_maps(sj_maps_at(lookup->kernel, query->time), &target, &location.addr)) {
		location.status = absence ? absence : SYMJET_NO_MAP;
	}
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
		SJ_AUTO(sj_dso_release) struct sj_dso *unread = NULL;
		sj_lookup_begin(&lookup);
		for (size_t end = SJ_MIN(batch.count, row + ROWS_PER_SECTION); row < end; row++) {
			struct sj_query query = sj_batch_row(&batch, row);
			locations[row] = convert_row(&lookup, batch.space, to, &query);
			if (locations[row].status == SYMJET_PENDING) {
				unread = sj_dso_acquire(
					sj_registry_peek(engine, locations[row].dso));
				break;
			}
		}
		sj_lookup_end(&lookup);
		if (unread) {
			SJ_TRY(sj_loader_read_headers(engine, unread));
			lookup.searched = unread->id;
		}
	}
	return SYMJET_OK;
}
