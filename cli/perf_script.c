#include "cli/perf_script.h"

enum {
	HEADING_ROOM = 256,
	FRAME_ROOM = 64 + DIGITS_SLACK
};

static char *put_id(char *out, uint32_t id, unsigned width, char padding)
{
	if (id != UINT32_MAX)
		return put_decimal(out, id, width, padding);
	return padding == '0' ? PUT(out, "-01") : PUT(out, "   -1");
}

// COMM TID [CPU] SECONDS: PERIOD EVENT:
static char *put_heading(char *out, const struct symjet_sample *sample,
			 const struct event_type_labels *event_type)
{
	size_t length = strlen(sample->comm);
	if (!event_type->info.has_stacks)
		out = (char *)memset(out, ' ', sizeof sample->comm) + sizeof sample->comm - length;
	char *comm = out;
	out = escape(out, sample->comm, length, ESCAPE_TEXT);
	// Readers take a line that starts with either for a frame or a comment.
	if (!length || *comm == ' ' || *comm == '#') {
		*comm = '_';
		out += !length;
	}
	out = put_id(PUT(out, " "), sample->tid, 5, ' ');
	if (event_type->info.has_cpu) {
		out = put_id(PUT(out, " ["), sample->cpu, 3, '0');
		*out++ = ']';
	}
	if (event_type->info.has_time) {
		out = put_decimal(PUT(out, " "), sample->time / 1000000000, 5, ' ');
		out = put_decimal(PUT(out, "."), sample->time % 1000000000 / 1000, 6, '0');
		*out++ = ':';
	}
	out = put_decimal(PUT(out, " "), sample->period, 10, ' ');
	out = put_label(PUT(out, " "), event_type->name);
	return PUT(out, ": ");
}

static char *put_frame_start(char *out, uint64_t addr, bool has_stack)
{
	out = put_hex_padded(has_stack ? PUT(out, "\n\t") : PUT(out, " "), addr);
	return PUT(out, " ");
}

static char *put_offset(char *out, const struct symjet_frame *frame)
{
	return symjet_frame_status(frame) ? out : put_hex(PUT(out, "+0x"), frame->offset);
}

// As in perf, an inlined function has its symbol's offset, and no file.
static char *put_inlined(char *out, uint64_t addr, const struct symjet_frame *frame,
			 const struct symjet_level *level)
{
	out = put_function(put_frame_start(out, addr, true), level, ESCAPE_TEXT);
	out = put_offset(out, frame);
	return PUT(out, " (inlined)");
}

// Where in the output each row's lines start. Each sample has one entry more than
// rows, for where its last line ends.
static size_t *line_starts(struct worker *worker, const struct chunk *chunk, size_t index)
{
	return worker->places.at + chunk->samples[index].first + index;
}

// The lines of rows that an earlier sample shares are copied from there.
static enum symjet_result put_sample(struct worker *worker, const struct chunk *chunk, size_t index,
				     sj_bytes *bytes)
{
	const struct symjet_sample *sample = &chunk->samples[index],
				   *like = &chunk->samples[sample->like];
	const struct event_type_labels *event_type;
	SJ_TRY(worker_event_type(worker, sample->event, &event_type));
	const size_t shared = like->event == sample->event ? sample->shared : 0,
		     own = sample->depth - shared;
	const struct symjet_frame *frames = worker->frames.at + sample->first;
	SJ_TRY(worker_label_frames(worker, frames, own));

	const struct labelled_frame *labelled = worker->labelled.at;
	const size_t *source = line_starts(worker, chunk, sample->like) + like->depth - shared;
	const size_t copied = shared ? source[shared] - source[0] : 0;
	size_t room = HEADING_ROOM + event_type->name->length + copied,
	       *starts = line_starts(worker, chunk, index);
	for (size_t i = 0; i < own; i++)
		room += FRAME_ROOM + labelled[i].symbol->length + labelled[i].dso->name->length;
	const bool has_stack = event_type->info.has_stacks;
	const struct symjet_level *level = NULL;
	if (has_stack && worker->options->inlines) {
		SJ_TRY(worker_fetch_levels(worker, sample->first, own));
		SJ_EACH (each, &worker->levels)
			room += FRAME_ROOM + function_room(each);
		level = worker->levels.at;
	}
	SJ_TRY_ALLOC(sj_vec_reserve(bytes, room));

	const uint64_t *addrs = chunk->batch.addrs + sample->first;
	char *const text = bytes->at, *out = put_heading(text + bytes->count, sample, event_type);
	for (size_t i = 0; i < own; i++) {
		starts[i] = (size_t)(out - text);
		for (uint32_t left = level ? worker->chains.at[sample->first + i].depth : 1;
		     left > 1; left--)
			out = put_inlined(out, addrs[i], &frames[i], level++);
		out = put_frame_start(out, addrs[i], has_stack);
		// Without a symbol, the debug information may still name the function.
		out = level && symjet_frame_status(&frames[i])
			      ? put_function(out, level, ESCAPE_TEXT)
			      : put_label(out, labelled[i].symbol);
		out = put_offset(out, &frames[i]);
		out = put_label(PUT(out, " ("), labelled[i].dso->name);
		*out++ = ')';
		level = level ? level + 1 : NULL;
	}
	for (size_t i = 0; i < shared; i++)
		starts[own + i] = source[i] - source[0] + (size_t)(out - text);
	if (shared)
		out = mempcpy(out, text + source[0], copied);
	starts[sample->depth] = (size_t)(out - text);
	out = has_stack ? PUT(out, "\n\n") : PUT(out, "\n");
	bytes->count = (size_t)(out - text);
	return SYMJET_OK;
}

// A sample without a stack is one line, which has no place for inlined functions.
static enum symjet_result shows_inlines(struct worker *worker, const struct chunk *chunk,
					bool *shows)
{
	*shows = false;
	for (size_t i = 0; worker->options->inlines && !*shows && i < chunk->sample_count; i++) {
		const struct event_type_labels *event_type;
		SJ_TRY(worker_event_type(worker, chunk->samples[i].event, &event_type));
		*shows = event_type->info.has_stacks;
	}
	return SYMJET_OK;
}

static enum symjet_result work(struct worker *worker, const struct chunk *chunk, sj_bytes *out)
{
	SJ_TRY_ALLOC(sj_vec_reserve(&worker->frames, chunk->batch.count) &&
		     sj_vec_reserve(&worker->places, chunk->batch.count + chunk->sample_count));
	bool with_lines;
	SJ_TRY(shows_inlines(worker, chunk, &with_lines));
	SJ_TRY(with_lines ? worker_resolve_lines(worker, chunk)
			  : worker_resolve(worker, chunk, worker->frames.at));
	for (size_t i = 0; i < chunk->sample_count; i++)
		SJ_TRY(put_sample(worker, chunk, i, out));
	return SYMJET_OK;
}

const struct sink perf_script_sink = {.style = ESCAPE_TEXT, .work = work};
