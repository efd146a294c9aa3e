#include "io/unwind/flow.h"

#include "io/unwind/aarch64_code.h"
#include "io/unwind/x86_code.h"

// There is one for each place where an instruction can start.
struct sj_flow_point {
	struct sj_frame frame; // before its instruction
	struct sj_frame after;
	uint8_t size; // of the instruction; 0 until it is reached
	bool is_reached;
};

struct follower {
	struct sj_flow *flow;
	const struct sj_function_code *function;
	unsigned stride;
	struct sj_frame entry;
	struct sj_frame body; // at the latest call, or jump through a table
	bool has_failed;
};

void sj_flow_deinit(struct sj_flow *flow)
{
	free(flow->rules.at);
	free(flow->callees.at);
	free(flow->points.at);
	free(flow->pending.at);
	free(flow->after_calls.at);
}

static struct sj_frame frame_at_entry(const struct sj_function_code *function)
{
	struct sj_frame frame = {.fp_depth = SJ_LOST, .has_fp = true, .has_ra = true};
	bool has_link = sj_has_link_register(function->cpu);
	if (!has_link || function->follows_plt) {
		frame.depth = has_link ? 16 : function->cpu->word;
		frame.ra_at = (int16_t)-function->cpu->word;
	}
	return frame;
}

static bool is_gone(const struct sj_cpu *cpu, const struct sj_frame *frame)
{
	return frame->depth == (sj_has_link_register(cpu) ? 0 : cpu->word) && frame->has_ra;
}

// A value saved on the stack is preferred to its register, which may have been put to another use.
static struct sj_rule rule_of(const struct sj_frame *frame)
{
	bool has_record = frame->fp_depth != SJ_LOST && frame->fp_at;
	if ((!has_record && frame->depth == SJ_LOST) || (!frame->ra_at && !frame->has_ra))
		return (struct sj_rule){.kind = SJ_RULE_ABSENT};
	return (struct sj_rule){.kind = has_record ? SJ_RULE_FROM_FP : SJ_RULE_FROM_SP,
				.loses_fp = !frame->fp_at && !frame->has_fp,
				.is_from_code = 1,
				.size = (uint32_t)(has_record ? frame->fp_depth : frame->depth),
				.fp_at = frame->fp_at,
				.ra_at = frame->ra_at};
}

// What holds on both paths. Each field can only be lost, so a point changes only a few times.
static struct sj_frame merge(struct sj_frame a, struct sj_frame b)
{
	return (struct sj_frame){a.depth == b.depth ? a.depth : SJ_LOST,
				 a.fp_depth == b.fp_depth ? a.fp_depth : SJ_LOST,
				 (int16_t)(a.fp_at == b.fp_at ? a.fp_at : 0),
				 (int16_t)(a.ra_at == b.ra_at ? a.ra_at : 0),
				 a.has_fp && b.has_fp,
				 a.has_ra && b.has_ra,
				 a.constant == b.constant ? a.constant : 0};
}

static enum symjet_result reach(struct follower *follower, uint64_t index, struct sj_frame frame)
{
	struct sj_flow *flow = follower->flow;
	if (index >= flow->points.count) {
		follower->has_failed = true;
		return SYMJET_OK;
	}
	struct sj_flow_point *point = &flow->points.at[index];
	if (point->is_reached) {
		frame = merge(point->frame, frame);
		if (!memcmp(&frame, &point->frame, sizeof frame))
			return SYMJET_OK;
	}
	point->is_reached = true;
	point->frame = frame;
	SJ_TRY_ALLOC(sj_vec_push(&flow->pending, (uint32_t)index));
	return SYMJET_OK;
}

static struct sj_instruction apply(const struct follower *follower, size_t index,
				   struct sj_frame *frame)
{
	const struct sj_cpu *cpu = follower->function->cpu;
	struct sj_text code = follower->function->code;
	code.at += index * follower->stride;
	return cpu == &sj_aarch64 ? sj_aarch64_apply(code, frame)
				  : sj_x86_apply(code, cpu->word, frame);
}

// Follows a call, branch or jump. A jump out of the function is a tail call if the frame is gone.
// If the frame is still there, the jump goes to a cold part or through a table of jumps.
static enum symjet_result jump(struct follower *follower, size_t index,
			       struct sj_instruction instruction, const struct sj_frame *frame)
{
	const struct sj_function_code *function = follower->function;
	uint64_t offset = index * follower->stride + (uint64_t)instruction.distance;
	bool leaves = !instruction.is_direct || offset >= sj_text_length(function->code);
	if (instruction.control != SJ_CALLS && !leaves)
		return reach(follower, offset / follower->stride, *frame);
	if (instruction.control == SJ_CALLS || is_gone(function->cpu, frame)) {
		SJ_TRY_ALLOC(!instruction.is_direct ||
			     sj_vec_push(&follower->flow->callees, function->start + offset));
	} else {
		follower->has_failed |= !function->is_whole;
	}
	if (!is_gone(function->cpu, frame))
		follower->body = *frame;
	return SYMJET_OK;
}

static enum symjet_result visit(struct follower *follower, uint32_t index)
{
	struct sj_flow *flow = follower->flow;
	const struct sj_cpu *cpu = follower->function->cpu;
	struct sj_flow_point *point = &flow->points.at[index];
	struct sj_frame frame = point->frame;
	struct sj_instruction instruction = apply(follower, index, &frame);
	enum sj_control control = instruction.control;
	point->after = frame;
	point->size = instruction.size;
	follower->has_failed |= control == SJ_UNDECODED || !rule_of(&frame).kind ||
				!rule_of(&point->frame).kind ||
				(control == SJ_RETURNS && !is_gone(cpu, &frame));
	flow->shows_entry |= control == SJ_RETURNS || frame.ra_at != follower->entry.ra_at;
	if (control == SJ_CALLS || control == SJ_BRANCHES || control == SJ_JUMPS)
		SJ_TRY(jump(follower, index, instruction, &frame));
	if (control == SJ_CALLS || control == SJ_TRAPS)
		SJ_TRY_ALLOC(sj_vec_push(&flow->after_calls, index));
	else if (control != SJ_JUMPS && control != SJ_RETURNS)
		return reach(follower, index + instruction.size / follower->stride, frame);
	return SYMJET_OK;
}

static size_t after_padding(const struct follower *follower, size_t index)
{
	const size_t most = 16;
	struct sj_frame unused = follower->entry;
	for (size_t i = 0; i < most && index < follower->flow->points.count; i++, index++)
		if (apply(follower, index, &unused).control != SJ_PADS)
			break;
	return index;
}

// A call may never return. Then the function ends, or code follows that has another frame. So the
// paths from calls are taken last.
static enum symjet_result return_from_call(struct follower *follower, uint32_t call)
{
	struct sj_flow *flow = follower->flow;
	const struct sj_flow_point *from = &flow->points.at[call];
	size_t next = call + from->size / follower->stride, code = after_padding(follower, next);
	if (code >= flow->points.count)
		return SYMJET_OK;
	const struct sj_flow_point *to = &flow->points.at[code];
	return to->is_reached && sj_rule_bits(rule_of(&to->frame)) !=
					 sj_rule_bits(rule_of(&from->after))
		       ? SYMJET_OK
		       : reach(follower, next, from->after);
}

static enum symjet_result follow_from(struct follower *follower, size_t index,
				      struct sj_frame frame)
{
	struct sj_flow *flow = follower->flow;
	SJ_TRY(reach(follower, index, frame));
	while (!follower->has_failed && (flow->pending.count || flow->after_calls.count))
		if (flow->pending.count)
			SJ_TRY(visit(follower, flow->pending.at[--flow->pending.count]));
		else
			SJ_TRY(return_from_call(follower,
						flow->after_calls.at[--flow->after_calls.count]));
	return SYMJET_OK;
}

// Follows every path from the entry. In a whole function, code that no path reaches is then
// followed too: with the frame of the function's body if `rest_has_frame`, and else with the frame
// at the entry.
static enum symjet_result follow_all(struct follower *follower, bool rest_has_frame)
{
	struct sj_flow *flow = follower->flow;
	const struct sj_function_code *function = follower->function;
	memset(flow->points.at, 0, flow->points.count * sizeof *flow->points.at);
	flow->callees.count = flow->pending.count = flow->after_calls.count = 0;
	flow->shows_entry = follower->has_failed = false;
	follower->body = follower->entry;
	SJ_TRY(follow_from(follower, (function->entry - function->start) / follower->stride,
			   follower->entry));
	struct sj_frame rest = rest_has_frame ? follower->body : follower->entry;
	for (size_t i = 0; function->is_whole && i < flow->points.count && !follower->has_failed;
	     i += flow->points.at[i].size ? flow->points.at[i].size / follower->stride : 1)
		if (!flow->points.at[i].is_reached && after_padding(follower, i) == i)
			SJ_TRY(follow_from(follower, i, rest));
	return SYMJET_OK;
}

static enum symjet_result list_rules(const struct follower *follower)
{
	struct sj_flow *flow = follower->flow;
	struct sj_rule_range *last = NULL;
	for (size_t i = 0; i < flow->points.count; i++) {
		const struct sj_flow_point *point = &flow->points.at[i];
		if (!point->is_reached)
			continue;
		uint64_t start = follower->function->start + i * follower->stride;
		struct sj_rule rule = rule_of(&point->frame);
		if (!last || last->end != start || sj_rule_bits(last->rule) != sj_rule_bits(rule))
			SJ_TRY(sj_rule_ranges_add(&flow->rules, start, start, rule));
		last = &flow->rules.at[flow->rules.count - 1];
		last->end = start + point->size;
	}
	return SYMJET_OK;
}

enum symjet_result sj_flow_follow(struct sj_flow *flow, const struct sj_function_code *function)
{
	struct follower follower = {flow, function, function->cpu == &sj_aarch64 ? 4 : 1,
				    .entry = frame_at_entry(function)};
	size_t count = sj_text_length(function->code) / follower.stride;
	flow->rules.count = flow->points.count = 0;
	SJ_TRY_ALLOC(sj_vec_reserve(&flow->points, count));
	flow->points.count = count;
	SJ_TRY(follow_all(&follower, true));
	if (follower.has_failed && function->is_whole)
		SJ_TRY(follow_all(&follower, false));
	if (!follower.has_failed)
		return list_rules(&follower);
	flow->callees.count = 0;
	return SYMJET_OK;
}
