#include "engine/resolve/lookup.h"

enum symjet_result sj_batch_copy(struct symjet_batch *batch, const struct symjet_batch *given)
{
	SJ_TRY(sj_copy_in(batch, sizeof *batch, given));
	if ((batch->count && !batch->addrs) || (unsigned)batch->space > SYMJET_SPACE_OBJDUMP ||
	    batch->options & ~(uint32_t)(SYMJET_NO_WAIT | SYMJET_LATEST_JIT) || batch->reserved)
		return sj_fail(SYMJET_INVALID,
			       "a batch lacks addresses, or has an unknown space or option");
	if (batch->space == SYMJET_SPACE_RUNTIME && (batch->dso || batch->dsos))
		return sj_fail(SYMJET_INVALID,
			       "a batch names a DSO, but its addresses are runtime addresses; set "
			       "`space` to SYMJET_SPACE_OFFSET or SYMJET_SPACE_OBJDUMP");
	return SYMJET_OK;
}

struct symjet_batch sj_batch_slice(const struct symjet_batch *batch, size_t first, size_t count)
{
	struct symjet_batch slice = *batch;
	slice.size = sizeof slice;
	slice.count = SJ_MIN(count, batch->count - first);
	slice.addrs += first;
	slice.pids = batch->pids ? batch->pids + first : NULL;
	slice.dsos = batch->dsos ? batch->dsos + first : NULL;
	slice.times = batch->times ? batch->times + first : NULL;
	slice.flags = batch->flags ? batch->flags + first : NULL;
	return slice;
}

void sj_lookup_begin(struct sj_lookup *lookup)
{
	struct sj_history *history = &lookup->engine->history;
	if (!lookup->asker.now_ms)
		lookup->asker.now_ms = sj_coarse_ms();
	sj_rcu_read_lock();
	lookup->processes = sj_published(&history->processes);
	lookup->stamp = atomic_load_explicit(&history->stamp, memory_order_relaxed);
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
	struct sj_target target = {.port = sj_range_port(range),
				   .dso = range->id,
				   .addr = query->addr - range->bias,
				   .in_kernel = in_kernel};
	if (!(range->flags & SJ_RANGE_JIT))
		return target;
	const struct sj_dso *jit = sj_version_at(process, query->time)->jit;
	target.jit.dso = jit->id;
	if (!target.port) {
		target.jit.mapper = range->id;
		target.port = &jit->object->whole[SJ_BY_OFFSET];
		target.dso = jit->id;
	}
	return target;
}

struct sj_target sj_lookup_target(const struct sj_lookup *lookup, enum symjet_space space,
				  const struct sj_query *query)
{
	if (query->flags & SYMJET_ADDR_GUEST)
		return (struct sj_target){0};
	bool only_kernel = query->flags & SYMJET_ADDR_KERNEL;
	if (space != SYMJET_SPACE_RUNTIME) {
		const struct sj_dso *dso = sj_registry_peek(&lookup->engine->registry, query->dso);
		enum sj_side side = space == SYMJET_SPACE_OBJDUMP ? SJ_BY_OBJDUMP : SJ_BY_OFFSET;
		return (struct sj_target){.port = dso ? &dso->object->whole[side] : NULL,
					  .dso = query->dso,
					  .addr = query->addr,
					  .in_kernel = only_kernel};
	}
	only_kernel |= query->pid == SYMJET_KERNEL_PID;
	if (only_kernel || !(query->flags & SYMJET_ADDR_USER)) {
		struct sj_target target = target_in(lookup->kernel, query, true);
		if (target.port || only_kernel)
			return target;
	}
	return target_in(sj_lookup_process(lookup, query->pid), query, false);
}

static struct sj_answer probe(const struct sj_lookup *lookup, const struct sj_target *target,
			      uint64_t time)
{
	if (!target->port)
		return (struct sj_answer){.frame = {SYMJET_NO_OFFSET, SYMJET_NO_MAP, 0}};
	struct symjet_frame frame = sj_port_probe(target->port, &lookup->asker, target->addr, time);
	frame.dso = target->dso;
	return (struct sj_answer){frame, target->jit};
}

static bool is_named(struct symjet_frame frame)
{
	return frame.symbol >= SYMJET_FIRST_SYMBOL;
}

static bool is_return_address(const struct sj_query *query)
{
	return query->flags & SYMJET_ADDR_RETURN && query->addr;
}

// A call may be a function's last instruction, so that it returns to the next function or to
// nothing. Kernel stacks also hold interrupted instructions.
struct sj_answer sj_lookup_frame(const struct sj_lookup *lookup, enum symjet_space space,
				 const struct sj_query *query)
{
	struct sj_target target = sj_lookup_target(lookup, space, query);
	struct sj_answer at = probe(lookup, &target, query->time);
	if (!is_return_address(query) ||
	    (target.port && !is_named(at.frame) && at.frame.symbol != SYMJET_NO_SYMBOL &&
	     at.frame.symbol != SJ_DEFERRED))
		return at;
	struct sj_query earlier = *query;
	earlier.addr--;
	struct sj_target caller = sj_lookup_target(lookup, space, &earlier);
	// Nothing returns into another file. Not following it there also means that
	// a row never needs two tables in memory at once.
	if (target.port && (!caller.port || caller.dso != target.dso))
		return at;
	struct sj_answer before = probe(lookup, &caller, query->time);
	// Part of an index may be damaged, and the call may lie there.
	if (before.frame.symbol == SYMJET_PENDING ||
	    (target.port && before.frame.symbol == SYMJET_BAD_FILE))
		return before;
	before.frame.offset++;
	// The call may also lie in a function that only a deferred file knows.
	bool has_say =
		is_named(before.frame) || (target.port && before.frame.symbol == SJ_DEFERRED);
	return has_say && !(target.in_kernel && is_named(at.frame)) ? before : at;
}

struct symjet_frame sj_lookup_growing(const struct sj_object *object, struct sj_jit_target target,
				      const struct sj_query *query)
{
	const struct sj_growing_type *type = object->type->growing;
	struct sj_code_query code = {query->addr - 1, query->time, target.mapper};
	struct symjet_frame frame = {0};
	if (is_return_address(query))
		frame = type->find(object, code);
	frame.offset++;
	code.addr++;
	if (!is_named(frame) && frame.symbol != SYMJET_AMBIGUOUS)
		frame = type->find(object, code);
	frame.dso = frame.dso ? frame.dso : target.dso;
	return frame;
}

bool sj_lookup_lasts(const struct sj_object *object, struct sj_jit_target target,
		     const struct sj_query *query)
{
	const struct sj_growing_type *type = object->type->growing;
	struct sj_code_query at = {query->addr, query->time, target.mapper}, before = at;
	before.addr--;
	return type->lasts(object, at) &&
	       (!is_return_address(query) || type->lasts(object, before));
}
