#include "cli/report_folded.h"

#include "cli/labels.h"
#include "cli/output.h"

static enum symjet_result put_stack(const struct profile *profile, const struct label *const *names,
				    const struct tally *tally, sj_bytes *bytes)
{
	const struct profile_stack *stack = stack_of(tally);
	size_t depth = stack_depth(tally),
	       room = SJ_ESCAPED_MAX(sizeof stack->comm) + 2 * (size_t)DIGITS_SLACK;
	for (size_t i = 0; i < depth; i++)
		room += names[stack->frames[i]]->length + 1;
	SJ_TRY_ALLOC(sj_vec_reserve(bytes, room));
	char *out = bytes->at + bytes->count;
	if (*stack->comm) {
		out = sj_escape(out, stack->comm, strlen(stack->comm), SJ_ESCAPE_FOLDED);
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

// Lines repeat long names many times over, so writing them is worth the threads.
struct writing {
	const struct profile *profile;
	SJ_VEC(const struct label *) names;
	size_t next;
	struct slice {
		_Alignas(64) size_t first, end;
		sj_bytes text;
	} * slices;
};

static void writing_deinit(struct writing *writing)
{
	for (size_t i = 0;
	     writing->slices && i < SYMJET_POOL_SLOTS(writing->profile->options->threads); i++)
		free(writing->slices[i].text.at);
	free(writing->slices);
	free(writing->names.at);
}

static enum symjet_result take_slice(void *context, unsigned slot, bool *end)
{
	enum {
		SLICE_STACKS = 128
	};
	struct writing *writing = context;
	struct slice *slice = &writing->slices[slot];
	slice->first = writing->next;
	slice->end = writing->next =
		SJ_MIN(writing->next + SLICE_STACKS, writing->profile->stacks.count);
	*end = slice->first == slice->end;
	return SYMJET_OK;
}

static enum symjet_result put_slice(void *context, unsigned slot, unsigned worker)
{
	(void)worker;
	const struct writing *writing = context;
	const struct profile *profile = writing->profile;
	struct slice *slice = &writing->slices[slot];
	for (size_t i = slice->first; i < slice->end; i++) {
		__builtin_prefetch(
			profile->stacks.at[SJ_MIN(i + 8, profile->stacks.count - 1)]->key);
		SJ_TRY(put_stack(profile, writing->names.at, profile->stacks.at[i], &slice->text));
	}
	return SYMJET_OK;
}

static enum symjet_result write_slice(void *context, unsigned slot)
{
	output_flush(&((struct writing *)context)->slices[slot].text, 0);
	return SYMJET_OK;
}

enum symjet_result write_folded(const struct profile *profile)
{
	unsigned threads = profile->options->threads;
	SJ_AUTO(labels_deinit) struct labels labels = {.style = SJ_ESCAPE_FOLDED};
	SJ_AUTO(writing_deinit)
	struct writing writing = {
		.profile = profile,
		.slices = sj_zeroed_lines(SYMJET_POOL_SLOTS(threads) * sizeof(struct slice))};
	SJ_TRY_ALLOC(writing.slices &&
		     sj_vec_reserve(&writing.names, profile->functions.list.count + 1));
	for (size_t i = 0; i < profile->functions.list.count; i++) {
		const char *name = profile_function(profile, i)->name;
		SJ_TRY(labels_render(&labels, name, strlen(name), &writing.names.at[i]));
	}
	return symjet_pool_run(&(struct symjet_pool){sizeof(struct symjet_pool), &writing,
						     take_slice, put_slice, write_slice, threads,
						     0});
}
