// Lines repeat long names many times over, so writing them is worth the threads.
#include "profile/report/folded.h"

#include "base/digits.h"
#include "base/escape.h"
#include "profile/report/slices.h"
#include "profile/report/stack_names.h"

enum {
	SLICE_STACKS = 128,
	LOOKAHEAD = 8,
	NUMBERS_ROOM = 2 * (21 + DIGITS_SLACK),
};

// An escaped name and a semicolon, followed by DIGITS_SLACK readable bytes.
struct piece {
	const char *text;
	uint32_t length;
	uint32_t outer; // as in struct sj_shown
};

struct folded {
	const struct sj_report *report;
	struct sj_stack_names names;
	struct sj_distinct distinct;
	struct sj_arena text;
	struct piece *of_names, *of_frames;
};

static void folded_deinit(struct folded *folded)
{
	sj_stack_names_deinit(&folded->names);
	sj_distinct_deinit(&folded->distinct);
	sj_arena_deinit(&folded->text);
	free(folded->of_names);
	free(folded->of_frames);
}

static enum symjet_result make_pieces(struct folded *folded)
{
	const struct sj_stack_names *names = &folded->names;
	const size_t frames = folded->report->dictionary->frames.list.count;
	SJ_TRY_ALLOC((folded->of_names = calloc(names->list.count, sizeof(struct piece))) &&
		     (folded->of_frames = calloc(frames, sizeof(struct piece))));
	for (size_t i = 0; i < names->list.count; i++) {
		size_t length = strlen(names->list.at[i]),
		       most = SJ_ESCAPED_MAX(length) + 1 + DIGITS_SLACK;
		char *text = sj_arena_alloc(&folded->text, most);
		SJ_TRY_ALLOC(text);
		char *end = PUT(sj_escape(text, names->list.at[i], length, SJ_ESCAPE_FOLDED), ";");
		sj_arena_give_back(&folded->text, (size_t)(text + most - end));
		folded->of_names[i] = (struct piece){text, (uint32_t)(end - text), 0};
	}
	for (size_t i = 0; i < frames; i++) {
		folded->of_frames[i] = folded->of_names[names->frames[i].id];
		folded->of_frames[i].outer = names->frames[i].outer;
	}
	return SYMJET_OK;
}

static size_t length_of(const struct piece *frames, const struct piece *piece)
{
	size_t length = piece->length;
	while (SJ_UNLIKELY(piece->outer))
		length += (piece = &frames[piece->outer])->length;
	return length;
}

static char *put_chain(char *out, const struct piece *frames, const struct piece *piece)
{
	if (piece->outer)
		out = put_chain(out, frames, &frames[piece->outer]);
	return put_padded_text(out, piece->text, piece->length);
}

static enum symjet_result put_stack(const struct folded *folded,
				    const struct sj_distinct_stack *distinct, sj_bytes *bytes)
{
	const uint32_t *key = distinct->stack->key, *rows = key + SJ_KEY_FRAMES,
		       command = folded->names.origins[key[SJ_KEY_ORIGIN]];
	const struct piece *const frames = folded->of_frames, *first = &folded->of_names[command];
	size_t depth = key[SJ_KEY_DEPTH], room = first->length + NUMBERS_ROOM;
	for (size_t i = 0; i < depth; i++)
		room += length_of(frames, &frames[rows[i]]);
	SJ_TRY_ALLOC(sj_vec_reserve(bytes, room));
	char *out = bytes->at + bytes->count;
	if (command || !depth)
		out = put_padded_text(out, first->text, first->length);
	while (depth--) {
		const struct piece *piece = &frames[rows[depth]];
		out = SJ_UNLIKELY(piece->outer) ? put_chain(out, frames, piece)
						: put_padded_text(out, piece->text, piece->length);
	}
	out[-1] = ' ';
	const struct sj_report *report = folded->report;
	if (report->options.baseline)
		out = PUT(put_decimal(out, sj_scaled_baseline(report, distinct->baseline), 0, ' '),
			  " ");
	out = put_decimal(out, sj_weight_of(report, distinct->weights), 0, ' ');
	bytes->count = (size_t)(PUT(out, "\n") - bytes->at);
	return SYMJET_OK;
}

static enum symjet_result put_slice(void *context, struct sj_slice *slice)
{
	const struct folded *folded = context;
	const struct sj_distinct *distinct = &folded->distinct;
	for (size_t i = slice->first; i < slice->end; i++) {
		const char *later = (const char *)sj_distinct_at(
					    distinct, SJ_MIN(i + LOOKAHEAD, distinct->count - 1))
					    ->stack;
		for (size_t line = 0; line < 3; line++)
			__builtin_prefetch(later + 64 * line);
		SJ_TRY(put_stack(folded, sj_distinct_at(distinct, i), &slice->out));
	}
	return SYMJET_OK;
}

enum symjet_result sj_write_folded(struct sj_report *report)
{
	SJ_AUTO(folded_deinit) struct folded folded = {.report = report};
	SJ_TRY(sj_stack_names_init(&folded.names, report));
	SJ_TRY(make_pieces(&folded));
	SJ_TRY(sj_distinct_init(&folded.distinct, report, folded.names.frames,
				folded.names.origins));
	return sj_for_slices(report, folded.distinct.count, SLICE_STACKS, put_slice, &folded);
}
