#include "io/go/calls.h"

static uint64_t call_size(const struct sj_go_tables *tables)
{
	return tables->module.layout >= SJ_GO_1_20 ? 16 : 20;
}

// An array has no stored length. But an inlined call has a higher number than its caller, so the
// last call is the innermost at some instruction. The highest number in the pc-value table
// therefore gives the length.
static uint64_t array_size(const struct sj_go_tables *tables, const struct sj_go_function *function)
{
	int64_t last = -1;
	for (struct sj_go_walk walk = sj_go_walk_of(tables, function, function->calls);
	     sj_go_walk_next(&walk);)
		last = SJ_MAX(last, walk.value);
	return (uint64_t)(last + 1) * call_size(tables);
}

enum symjet_result sj_go_calls_read(struct sj_go_calls *calls, const struct sj_go_tables *tables,
				    const struct sj_go_memory *memory)
{
	// Damage is passed over here, so that it costs only its own unit.
	struct sj_go_function last = {0};
	for (size_t i = 0; i < tables->module.function_count; i++) {
		struct sj_go_function function;
		if (!sj_go_function_at(tables, i, &function) || !function.call_tree ||
		    !sj_go_memory_extent(memory, function.call_tree, 0))
			continue;
		calls->addr =
			calls->addr ? SJ_MIN(calls->addr, function.call_tree) : function.call_tree;
		if (function.call_tree > last.call_tree)
			last = function;
	}
	return sj_go_memory_stored(memory, calls->addr,
				   last.call_tree - calls->addr + array_size(tables, &last),
				   &calls->bytes);
}

bool sj_go_call_at(const struct sj_go_calls *calls, const struct sj_go_tables *tables,
		   const struct sj_go_function *function, uint32_t number, struct sj_go_call *call)
{
	struct sj_cursor entry = sj_cursor_of(calls->bytes.at, calls->bytes.count, tables->swap);
	sj_take(&entry, function->call_tree - calls->addr);
	sj_take(&entry,
		number * call_size(tables) + (tables->module.layout >= SJ_GO_1_20 ? 4 : 12));
	call->name = sj_take_u32(&entry);
	call->site = sj_take_u32(&entry);
	return !entry.overrun;
}
