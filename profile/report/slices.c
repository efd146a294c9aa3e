#include "profile/report/slices.h"

struct loop {
	const struct sj_report *report;
	size_t next, count, step;
	sj_slice_fn *work;
	void *context;
	struct sj_slice *slices; // by slot
};

static enum symjet_result take_slice(void *context, unsigned slot, bool *end)
{
	struct loop *loop = context;
	struct sj_slice *slice = &loop->slices[slot];
	slice->first = loop->next;
	slice->end = loop->next = SJ_MIN(loop->next + loop->step, loop->count);
	*end = slice->first == slice->end;
	return SYMJET_OK;
}

static enum symjet_result work_on_slice(void *context, unsigned slot, unsigned worker)
{
	const struct loop *loop = context;
	loop->slices[slot].worker = worker;
	return loop->work(loop->context, &loop->slices[slot]);
}

static enum symjet_result write_slice(void *context, unsigned slot)
{
	const struct loop *loop = context;
	return sj_report_flush(loop->report, &loop->slices[slot].out, 0);
}

enum symjet_result sj_for_slices(const struct sj_report *report, size_t count, size_t step,
				 sj_slice_fn *work, void *context)
{
	uint32_t threads = (uint32_t)SJ_MIN(report->options.threads, (count + step - 1) / step);
	if (!threads)
		return SYMJET_OK;
	SJ_AUTO_FREE struct sj_slice *slices =
		sj_zeroed_lines(SYMJET_POOL_SLOTS(threads) * sizeof *slices);
	SJ_TRY_ALLOC(slices);
	struct loop loop = {report, 0, count, step, work, context, slices};
	enum symjet_result result =
		symjet_pool_run(&(struct symjet_pool){sizeof(struct symjet_pool), &loop, take_slice,
						      work_on_slice, write_slice, threads, 0});
	for (size_t i = 0; i < SYMJET_POOL_SLOTS(threads); i++)
		free(slices[i].out.at);
	return result;
}
