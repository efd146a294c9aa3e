// The lines of a frame are printed once, when the interner first meets it, and copied from then on.
#include "cli/perf_script.h"

#include "base/limits.h"

enum {
	HEADING_ROOM = 256,
	FRAME_ROOM = 64 + DIGITS_SLACK,
	MOST_KEPT = 32 * SJ_MIB, // bytes of text, before the interner is told to start again
};

struct span {
	uint32_t at, length;
};

// The state of one worker.
struct printer {
	struct symjet_interner *interner;
	sj_bytes text;             // followed by DIGITS_SLACK readable bytes
	SJ_VEC(struct span) spans; // parts of `text`, by the interner's numbers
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
	out = sj_escape(out, sample->comm, length, SJ_ESCAPE_TEXT);
	// Parsers of this format take a line that starts with a blank for a frame, and one with #
	// for a comment.
	if (!length || *comm == ' ' || *comm == '#') {
		*comm = '_';
		out += !length;
	}
	// stackcollapse-perf.pl wants a command of at least two characters, and then a blank. perf
	// meets that by padding.
	if (event_type->info.has_stacks && out == comm + 1)
		*out++ = ' ';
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

static inline char *put_offset(char *out, const struct symjet_frame *frame)
{
	return symjet_frame_status(frame) ? out : put_hex(PUT(out, "+0x"), frame->offset);
}

static inline char *put_file(char *out, const struct dso_labels *dso)
{
	return PUT(put_label(PUT(out, " ("), dso->name), ")");
}

// Appends `start`, and then a frame without its inlined functions.
static enum symjet_result put_symbol(struct worker *worker, const char *start, uint64_t addr,
				     const struct symjet_frame *frame, sj_bytes *bytes)
{
	struct dso_labels *dso;
	const struct label *name;
	SJ_TRY(labels_dso(&worker->labels, frame->dso, &dso));
	SJ_TRY(labels_symbol(&worker->labels, dso, frame->symbol, &name));
	SJ_TRY_ALLOC(sj_vec_reserve(bytes, FRAME_ROOM + name->length + dso->name->length));
	char *out = put_hex_padded(stpcpy(bytes->at + bytes->count, start), addr);
	out = put_file(put_offset(put_label(PUT(out, " "), name), frame), dso);
	bytes->count = (size_t)(out - bytes->at);
	return SYMJET_OK;
}

// As in perf, an inlined function has its symbol's offset, and no file.
static enum symjet_result put_chain(struct worker *worker, uint64_t addr,
				    const struct symjet_frame *frame,
				    const struct symjet_chain *chain, sj_bytes *bytes)
{
	struct dso_labels *dso;
	SJ_TRY(labels_dso(&worker->labels, frame->dso, &dso));
	SJ_TRY(worker_fetch_levels(worker, frame, chain, 1));
	for (size_t i = 0; i < chain->depth; i++) {
		const struct symjet_level *level = &worker->levels.at[i];
		SJ_TRY_ALLOC(sj_vec_reserve(bytes, FRAME_ROOM +
							   SJ_ESCAPED_MAX(function_length(level)) +
							   dso->name->length));
		char *out = PUT(put_hex_padded(PUT(bytes->at + bytes->count, "\n\t"), addr), " ");
		out = sj_escape(out, function_name(level), function_length(level), SJ_ESCAPE_TEXT);
		out = put_offset(out, frame);
		out = i + 1 < chain->depth ? PUT(out, " (inlined)") : put_file(out, dso);
		bytes->count = (size_t)(out - bytes->at);
	}
	return SYMJET_OK;
}

// Where there is no symbol, the debug information may still name a function.
static bool adds_to_symbol(const struct symjet_frame *frame, const struct symjet_chain *chain)
{
	return chain->depth > 1 || (symjet_frame_status(frame) && chain->id);
}

static enum symjet_result print_new_frames(struct worker *worker, const uint64_t *addrs,
					   const struct symjet_interned *interned)
{
	struct printer *printer = worker->state;
	sj_bytes *text = &printer->text;
	printer->spans.count = interned->first_new;
	text->count = interned->first_new ? text->count : 0;
	SJ_TRY_ALLOC(sj_vec_reserve(&printer->spans, interned->new_count));
	for (size_t i = 0, number = interned->first_new; i < interned->new_count; i++, number++) {
		const struct symjet_frame *frame = &interned->frames[number];
		const uint64_t addr = addrs[interned->new_rows[i]];
		size_t at = text->count;
		SJ_TRY(interned->chains && adds_to_symbol(frame, &interned->chains[number])
			       ? put_chain(worker, addr, frame, &interned->chains[number], text)
			       : put_symbol(worker, "\n\t", addr, frame, text));
		if (text->count > UINT32_MAX)
			return sj_fail(SYMJET_TOO_LARGE,
				       "a few thousand frames have 4 GiB of names");
		printer->spans.at[number] =
			(struct span){(uint32_t)at, (uint32_t)(text->count - at)};
	}
	return SYMJET_OK;
}

static enum symjet_result put_sample(struct worker *worker, const struct chunk *chunk,
				     const struct symjet_sample *sample,
				     const struct symjet_interned *interned, sj_bytes *bytes)
{
	const struct printer *printer = worker->state;
	const struct span *const spans = printer->spans.at;
	const uint32_t *const numbers = interned->numbers + sample->first, depth = sample->depth;
	const char *const text = printer->text.at;
	const struct event_type_labels *event_type;
	SJ_TRY(worker_event_type(worker, sample->event, &event_type));
	size_t room = HEADING_ROOM + event_type->name->length;
	for (size_t i = 0; i < depth; i++) {
		room += spans[numbers[i]].length;
		__builtin_prefetch(text + spans[numbers[i]].at);
	}
	SJ_TRY_ALLOC(sj_vec_reserve(bytes, room));
	char *out = put_heading(bytes->at + bytes->count, sample, event_type);
	if (event_type->info.has_stacks) {
		for (size_t i = 0; i < depth; i++)
			out = put_padded_text(out, text + spans[numbers[i]].at,
					      spans[numbers[i]].length);
		bytes->count = (size_t)(PUT(out, "\n\n") - bytes->at);
		return SYMJET_OK;
	}
	bytes->count = (size_t)(out - bytes->at);
	for (size_t i = 0; i < depth; i++)
		SJ_TRY(put_symbol(worker, " ", chunk->batch.addrs[sample->first + i],
				  &interned->frames[numbers[i]], bytes));
	SJ_TRY_ALLOC(sj_vec_push(bytes, '\n'));
	return SYMJET_OK;
}

static enum symjet_result has_any_stack(struct worker *worker, const struct chunk *chunk, bool *has)
{
	*has = false;
	for (size_t i = 0; !*has && i < chunk->sample_count; i++) {
		const struct event_type_labels *event_type;
		SJ_TRY(worker_event_type(worker, chunk->samples[i].event, &event_type));
		*has = event_type->info.has_stacks;
	}
	return SYMJET_OK;
}

// A sample without a stack is one line, which has no place for inlined functions.
static enum symjet_result work(struct worker *worker, const struct chunk *chunk, sj_bytes *out)
{
	struct printer *printer = worker->state;
	bool has_stacks;
	SJ_TRY(has_any_stack(worker, chunk, &has_stacks));
	uint32_t options = (has_stacks && worker->options->inlines ? SYMJET_INTERN_LINES : 0) |
			   (printer->text.count > MOST_KEPT ? SYMJET_INTERN_AFRESH : 0) |
			   (worker->options->quiet ? 0 : SYMJET_INTERN_MISSES);
	const struct symjet_samples samples = samples_of(chunk);
	const struct symjet_interned *interned;
	SJ_TRY(symjet_intern(printer->interner, &samples, options, &interned));
	SJ_TRY(worker_count_interned(worker, chunk, interned));
	SJ_TRY(print_new_frames(worker, chunk->batch.addrs, interned));
	for (size_t i = 0; i < chunk->sample_count; i++)
		SJ_TRY(put_sample(worker, chunk, &chunk->samples[i], interned, out));
	return SYMJET_OK;
}

static enum symjet_result start(struct job *job)
{
	for (unsigned i = 0; i < job->options->threads; i++) {
		struct printer *printer = job->workers[i].state = sj_zeroed_lines(sizeof *printer);
		SJ_TRY_ALLOC(printer);
		SJ_TRY(symjet_interner_create(job->sources.engine, &printer->interner));
	}
	return SYMJET_OK;
}

static void deinit(struct job *job)
{
	for (unsigned i = 0; job->workers && i < job->options->threads && job->workers[i].state;
	     i++) {
		struct printer *printer = job->workers[i].state;
		symjet_interner_destroy(printer->interner);
		free(printer->text.at);
		free(printer->spans.at);
		free(printer);
	}
}

const struct sink perf_script_sink = {.style = SJ_ESCAPE_TEXT,
				      .is_streaming = true,
				      .work = work,
				      .start = start,
				      .deinit = deinit};
