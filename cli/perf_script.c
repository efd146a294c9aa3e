// resolve's perf-script: the layout of `perf script`'s default output.
#include "cli/sinks.h"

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
			 const struct event_labels *event)
{
	size_t length = strlen(sample->comm);
	if (!event->type.has_stacks)
		out = (char *)memset(out, ' ', sizeof sample->comm) + sizeof sample->comm - length;
	char *comm = out;
	out = escape(out, sample->comm, length, ESCAPE_TEXT);
	// Readers take a line that starts with either for a frame or a comment.
	if (!length || *comm == ' ' || *comm == '#') {
		*comm = '_';
		out += !length;
	}
	out = put_id(PUT(out, " "), sample->tid, 5, ' ');
	if (event->type.has_cpu) {
		out = put_id(PUT(out, " ["), sample->cpu, 3, '0');
		*out++ = ']';
	}
	if (event->type.has_time) {
		out = put_decimal(PUT(out, " "), sample->time / 1000000000, 5, ' ');
		out = put_decimal(PUT(out, "."), sample->time % 1000000000 / 1000, 6, '0');
		*out++ = ':';
	}
	out = put_decimal(PUT(out, " "), sample->period, 10, ' ');
	out = put_label(PUT(out, " "), event->name);
	return PUT(out, ": ");
}

static enum symjet_result put_sample(struct worker *worker, const struct chunk *chunk,
				     const struct symjet_sample *sample, sj_bytes *bytes)
{
	const struct event_labels *event;
	SJ_TRY(worker_event(worker, sample->event, &event));
	const struct labelled_frame *labelled = worker->labelled.at + sample->first;
	const struct symjet_frame *frames = worker->frames.at + sample->first;
	const uint64_t *addrs = chunk->batch.addrs + sample->first;
	const bool has_stack = event->type.has_stacks;
	const size_t depth = sample->depth;
	size_t room = HEADING_ROOM + event->name->length;
	for (size_t i = 0; i < depth; i++)
		room += FRAME_ROOM + labelled[i].symbol->length + labelled[i].dso->name->length;
	SJ_TRY_ALLOC(sj_vec_reserve(bytes, room));

	char *out = put_heading(bytes->at + bytes->count, sample, event);
	for (size_t i = 0; i < depth; i++) {
		out = put_hex_padded(has_stack ? PUT(out, "\n\t") : PUT(out, " "), addrs[i]);
		out = put_label(PUT(out, " "), labelled[i].symbol);
		if (frames[i].symbol >= SYMJET_FIRST_SYMBOL)
			out = put_hex(PUT(out, "+0x"), frames[i].offset);
		out = put_label(PUT(out, " ("), labelled[i].dso->name);
		*out++ = ')';
	}
	out = has_stack ? PUT(out, "\n\n") : PUT(out, "\n");
	bytes->count = (size_t)(out - bytes->at);
	return SYMJET_OK;
}

static enum symjet_result work(struct worker *worker, const struct chunk *chunk, sj_bytes *out)
{
	SJ_TRY_ALLOC(sj_vec_reserve(&worker->frames, chunk->batch.count));
	SJ_TRY(worker_resolve(worker, chunk, worker->frames.at));
	SJ_TRY(worker_label_frames(worker, chunk->batch.count));
	for (size_t i = 0; i < chunk->sample_count; i++)
		SJ_TRY(put_sample(worker, chunk, &chunk->samples[i], out));
	return SYMJET_OK;
}

const struct sink perf_script_sink = {.style = ESCAPE_TEXT, .work = work};
