// A caller is looked up at the byte before its return address. That byte has the call's line, and
// may be the last of its function. It is converted separately, because the return address may lie
// past the segment or the map. Kernel stacks also hold interrupted instructions. So in the kernel,
// neither a function's first address nor an address at which no call ends is stepped back.
#include "cli/lookups.h"

static uint32_t flags_of(const struct symjet_batch *batch, size_t row)
{
	return batch->flags ? batch->flags[row] : batch->flag;
}

static bool steps_back(const struct symjet_batch *batch, size_t row)
{
	return flags_of(batch, row) & SYMJET_ADDR_RETURN && batch->addrs[row];
}

static enum symjet_result lies_in_kernel(struct labels *labels, uint32_t id, bool *in_kernel)
{
	struct dso_labels *dso;
	SJ_TRY(labels_dso(labels, id, &dso));
	enum symjet_dso_kind kind = dso->info.kind;
	*in_kernel =
		kind == SYMJET_DSO_KERNEL || kind == SYMJET_DSO_MODULE || kind == SYMJET_DSO_BPF;
	return SYMJET_OK;
}

static struct symjet_batch row_of(const struct symjet_batch *batch, size_t row)
{
	return (struct symjet_batch){
		.size = sizeof *batch,
		.count = 1,
		.addrs = &batch->addrs[row],
		.space = batch->space,
		.pid = batch->pids ? batch->pids[row] : batch->pid,
		.dso = batch->dsos ? batch->dsos[row] : batch->dso,
		.flag = flags_of(batch, row),
		.time = batch->times ? batch->times[row] : batch->time,
	};
}

// Whether the row is an interrupted kernel instruction, and no return address. `before` locates the
// byte before it. Only the kernel's symbols and code are ever loaded to tell.
static enum symjet_result was_interrupted(struct worker *worker, const struct symjet_batch *one,
					  const struct symjet_location *before,
					  const struct symjet_frame *frame, bool *was)
{
	bool in_kernel = one->flag & SYMJET_ADDR_KERNEL;
	if (!in_kernel && one->space == SYMJET_SPACE_RUNTIME && !(one->flag & SYMJET_ADDR_USER))
		SJ_TRY(lies_in_kernel(&worker->labels, before->dso, &in_kernel));
	struct symjet_frame own;
	if (in_kernel && !frame)
		SJ_TRY(symjet_resolve(worker->engine, one, &own));
	frame = frame ? frame : &own;
	struct dso_labels *dso = NULL;
	enum symjet_caller_kind kind = SYMJET_CALLER_RETURN;
	if (in_kernel && !before->status)
		SJ_TRY(labels_dso(&worker->labels, before->dso, &dso));
	if (dso && dso->info.machine)
		SJ_TRY(symjet_dso_caller_kind(worker->engine, before->dso, before->addr + 1,
					      &kind));
	*was = kind != SYMJET_CALLER_RETURN ||
	       (in_kernel && frame->symbol >= SYMJET_FIRST_SYMBOL && !frame->offset);
	return SYMJET_OK;
}

// `lookup` locates the byte before a return address. The address itself serves instead if it was
// interrupted, or if that byte is unmapped, outside the segments, or in another DSO than `frame`.
static enum symjet_result settle(struct worker *worker, const struct symjet_batch *batch,
				 size_t row, const struct symjet_frame *frame,
				 struct symjet_location *lookup)
{
	struct symjet_batch one = row_of(batch, row);
	bool is_interrupted, is_elsewhere = frame && frame->dso != lookup->dso;
	SJ_TRY(was_interrupted(worker, &one, lookup, frame, &is_interrupted));
	bool is_outside = lookup->status == SYMJET_NO_MAP || lookup->status == SYMJET_NO_SYMBOL;
	if (!is_interrupted && !is_elsewhere && !is_outside)
		return SYMJET_OK;
	struct symjet_location itself;
	SJ_TRY(symjet_convert(worker->engine, &one, SYMJET_SPACE_OBJDUMP, &itself));
	if (!itself.status || is_elsewhere || !lookup->dso)
		*lookup = itself;
	return SYMJET_OK;
}

enum symjet_result find_lookups(struct worker *worker, const struct chunk *chunk,
				const struct symjet_frame *frames)
{
	const struct symjet_batch *batch = &chunk->batch;
	SJ_TRY_ALLOC(sj_vec_reserve(&worker->stepped_back, batch->count) &&
		     sj_vec_reserve(&worker->lookups, batch->count));
	struct chunk stepped = *chunk;
	stepped.batch.addrs = worker->stepped_back.at;
	for (size_t row = 0; row < batch->count; row++)
		worker->stepped_back.at[row] = batch->addrs[row] - steps_back(batch, row);
	struct symjet_location *lookups = worker->lookups.at;
	SJ_TRY(worker_convert(worker, &stepped, SYMJET_SPACE_OBJDUMP, lookups));
	for (size_t row = 0; row < batch->count; row++)
		if (steps_back(batch, row) && lookups[row].status != SYMJET_BAD_INPUT)
			SJ_TRY(settle(worker, batch, row, frames ? &frames[row] : NULL,
				      &lookups[row]));
	return SYMJET_OK;
}
