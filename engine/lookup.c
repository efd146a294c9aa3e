#include "engine/lookup.h"

#include "engine/jit.h"
#include "engine/registry.h"
#include "io/linux/host.h"

enum symjet_result sj_batch_copy(struct symjet_batch *batch, const struct symjet_batch *given)
{
	SJ_TRY(sj_copy_in(batch, sizeof *batch, given));
	if ((batch->count && !batch->addrs) || (unsigned)batch->space > SYMJET_SPACE_OBJDUMP ||
	    batch->options & ~(uint32_t)SYMJET_NO_WAIT || batch->reserved)
		return sj_fail(SYMJET_INVALID,
			       "a batch lacks addresses, or has an unknown space or option");
	return SYMJET_OK;
}

void sj_lookup_begin(struct sj_lookup *lookup)
{
	if (!lookup->now_ms)
		lookup->now_ms = sj_coarse_ms();
	sj_rcu_read_lock();
	lookup->processes = sj_published(&lookup->engine->processes);
	lookup->kernel = sj_lookup_process(lookup, SYMJET_KERNEL_PID);
}

void sj_lookup_end(struct sj_lookup *lookup)
{
	lookup->processes = NULL;
	lookup->kernel = NULL;
	sj_rcu_read_unlock();
}

static struct sj_target target_in(const struct sj_process *process, const struct sj_query *query,
				  bool in_kernel)
{
	const struct sj_range *range =
		sj_ranges_find(sj_maps_at(process, query->time), query->addr);
	if (!range)
		return (struct sj_target){.in_kernel = in_kernel};
	struct sj_dso *dso = range->flags & SJ_RANGE_JIT ? sj_version_at(process, query->time)->jit
							 : sj_range_dso(range);
	return (struct sj_target){dso, query->addr - range->bias, range->flags & SJ_RANGE_OBJDUMP,
				  in_kernel};
}

struct sj_target sj_lookup_target(const struct sj_lookup *lookup, enum symjet_space space,
				  const struct sj_query *query)
{
	if (query->flags & SYMJET_ADDR_GUEST)
		return (struct sj_target){0};
	bool only_kernel = query->flags & SYMJET_ADDR_KERNEL;
	if (space != SYMJET_SPACE_RUNTIME)
		return (struct sj_target){
			sj_registry_peek(lookup->engine, query->dso), query->addr,
			space == SYMJET_SPACE_OBJDUMP ? SJ_BY_OBJDUMP : SJ_BY_OFFSET, only_kernel};
	only_kernel |= query->pid == SYMJET_KERNEL_PID;
	if (only_kernel || !(query->flags & SYMJET_ADDR_USER)) {
		struct sj_target target = target_in(lookup->kernel, query, true);
		if (target.dso || only_kernel)
			return target;
	}
	return target_in(sj_lookup_process(lookup, query->pid), query, false);
}

static struct symjet_frame missed(const struct sj_target *target, const struct sj_facts *facts,
				  enum symjet_status status)
{
	uint64_t offset = target->addr;
	if (target->side == SJ_BY_OBJDUMP &&
	    !(facts && sj_objdump_to_offset(facts, target->addr, &offset)))
		offset = SYMJET_NO_OFFSET;
	return (struct symjet_frame){offset, status, target->dso->id};
}

static struct symjet_frame probe(const struct sj_lookup *lookup, const struct sj_target *target)
{
	struct sj_dso *dso = target->dso;
	if (!dso)
		return (struct symjet_frame){SYMJET_NO_OFFSET, SYMJET_NO_MAP, 0};
	const struct sj_loaded *loaded = atomic_load_explicit(&dso->loaded, memory_order_acquire);
	if (!loaded)
		return missed(target, atomic_load_explicit(&dso->facts, memory_order_acquire),
			      sj_lookup_absence(lookup, dso));
	sj_budget_wake(dso, loaded, target->side);

	uint64_t addr = target->addr;
	struct sj_hit hit;
	if (target->side == SJ_BY_OFFSET &&
	    !sj_offset_to_objdump(loaded->facts, target->addr, &addr))
		return missed(target, loaded->facts,
			      loaded->facts->has_offsets ? SYMJET_NO_SYMBOL : SYMJET_NO_FILE);
	if (!sj_table_find(&loaded->table, addr, &hit))
		return missed(target, loaded->facts, SYMJET_NO_SYMBOL);
	return (struct symjet_frame){addr - hit.symbol_start, loaded->first_id + hit.symbol,
				     dso->id};
}

static bool is_named(struct symjet_frame frame)
{
	return frame.symbol >= SYMJET_FIRST_SYMBOL;
}

// A call may be a function's last instruction, so that it returns to the next
// function or to nothing. Kernel stacks also hold interrupted instructions.
static struct symjet_frame choose(struct symjet_frame at, struct symjet_frame before,
				  bool in_kernel)
{
	before.offset++;
	return is_named(before) && !(in_kernel && is_named(at)) ? before : at;
}

struct symjet_frame sj_lookup_frame(const struct sj_lookup *lookup, enum symjet_space space,
				    const struct sj_query *query)
{
	struct sj_target target = sj_lookup_target(lookup, space, query);
	struct symjet_frame frame = probe(lookup, &target);
	if (!(query->flags & SYMJET_ADDR_RETURN) || !query->addr ||
	    (target.dso && !is_named(frame) && frame.symbol != SYMJET_NO_SYMBOL))
		return frame;
	struct sj_query earlier = *query;
	earlier.addr--;
	struct sj_target caller = sj_lookup_target(lookup, space, &earlier);
	// Nothing returns into another file. Not following it there also means that
	// a row never needs two tables in memory at once.
	if (target.dso && caller.dso != target.dso)
		return frame;
	struct symjet_frame before = probe(lookup, &caller);
	return before.symbol == SYMJET_PENDING ? before : choose(frame, before, target.in_kernel);
}

struct symjet_frame sj_lookup_jit_frame(const struct sj_jit *jit, const struct sj_query *query)
{
	struct symjet_frame before = {0};
	if (query->flags & SYMJET_ADDR_RETURN && query->addr)
		before = sj_jit_find(jit, query->addr - 1, query->time);
	return choose(is_named(before) ? before : sj_jit_find(jit, query->addr, query->time),
		      before, false);
}
