// report's folded: "command;outermost;...;sampled weight", a line for each stack.
#include "base/limits.h"
#include "cli/output.h"
#include "cli/profile.h"

static enum symjet_result put_stack(const struct profile *profile, const struct label *const *names,
				    const struct tally *tally, sj_bytes *bytes)
{
	const struct profile_stack *stack = stack_of(tally);
	size_t depth = stack_depth(tally),
	       room = ESCAPED_MAX(sizeof stack->comm) + 2 * (size_t)DIGITS_SLACK;
	for (size_t i = 0; i < depth; i++)
		room += names[stack->frames[i]]->length + 1;
	SJ_TRY_ALLOC(sj_vec_reserve(bytes, room));
	char *out = bytes->at + bytes->count;
	if (*stack->comm) {
		out = escape(out, stack->comm, strlen(stack->comm), ESCAPE_FOLDED);
		*out++ = ';';
	}
	while (depth--) {
		out = put_label(out, names[stack->frames[depth]]);
		*out++ = depth ? ';' : ' ';
	}
	out = put_decimal(out, stack_weight(profile, tally), 0, ' ');
	*out++ = '\n';
	bytes->count = (size_t)(out - bytes->at);
	return SYMJET_OK;
}

enum symjet_result write_folded(const struct profile *profile)
{
	SJ_AUTO(labels_deinit) struct labels labels = {.style = ESCAPE_FOLDED};
	SJ_AUTO_VEC(const struct label *) names = {0};
	SJ_TRY_ALLOC(sj_vec_reserve(&names, profile->functions.list.count + 1));
	for (size_t i = 0; i < profile->functions.list.count; i++) {
		const char *name = profile_function(profile, i)->name;
		SJ_TRY(labels_render(&labels, name, strlen(name), &names.at[i]));
	}
	SJ_AUTO_FREE sj_bytes out = {0};
	for (size_t i = 0; i < profile->stacks.count; i++) {
		__builtin_prefetch(
			profile->stacks.at[SJ_MIN(i + 8, profile->stacks.count - 1)]->key);
		SJ_TRY(put_stack(profile, names.at, profile->stacks.at[i], &out));
		output_flush(&out, 64 * SJ_KIB);
	}
	output_flush(&out, 0);
	return SYMJET_OK;
}
