#include "cli/perf_script.h"

#include "base/strings.h"
#include "cli/frame_cache.h"

enum {
	HEADING_ROOM = 256,
	FRAME_ROOM = 64 + DIGITS_SLACK
};

// One worker's functions from debug information. It has none with --no-inlines.
struct functions {
	struct sj_strings names;
	SJ_VEC(const struct label *) labels;         // by the numbers of those
	struct frame_cache frames;                   // each has those numbers, the innermost first
	SJ_VEC(const struct cached_frame *) of_rows; // of one sample; NULL where the symbol is all
	struct sj_arena text;                        // of the labels
	uint64_t releases;                           // the worker's, when this was empty
};

static void functions_deinit(struct functions *functions)
{
	sj_strings_deinit(&functions->names);
	free(functions->labels.at);
	frame_cache_deinit(&functions->frames);
	free(functions->of_rows.at);
	sj_arena_deinit(&functions->text);
}

// It starts afresh once the worker has let go of as many DSOs as it has.
static void trim_functions(struct worker *worker)
{
	struct functions *functions = worker->state;
	if (!functions ||
	    worker->trimming.releases - functions->releases < worker->labels.dsos.count)
		return;
	functions_deinit(functions);
	*functions = (struct functions){.releases = worker->trimming.releases};
}

static enum symjet_result add_frame(struct worker *worker, size_t row, const struct frame_key *key,
				    const struct cached_frame **frame)
{
	struct functions *functions = worker->state;
	uint32_t numbers[SYMJET_MAX_DEPTH], count = 0;
	SJ_TRY(worker_fetch_levels(worker, row, 1));
	SJ_EACH (level, &worker->levels) {
		const struct sj_string *name = sj_strings_intern(
			&functions->names, function_name(level), function_length(level));
		SJ_TRY_ALLOC(name && sj_vec_reserve(&functions->labels, 1));
		if (name->number == functions->labels.count)
			SJ_TRY(labels_render_in(&worker->labels, &functions->text, name->text,
						name->length,
						&functions->labels.at[functions->labels.count++]));
		numbers[count++] = name->number;
	}
	return frame_cache_add(&functions->frames, key, numbers, count, frame);
}

// Fills `of_rows`, and adds the room that those functions take.
static enum symjet_result find_functions(struct worker *worker, size_t first, size_t count,
					 size_t *room)
{
	struct functions *functions = worker->state;
	SJ_TRY_ALLOC(sj_vec_reserve(&functions->of_rows, count));
	for (size_t row = first; row < first + count; row++) {
		const struct cached_frame **found = &functions->of_rows.at[row - first];
		*found = NULL;
		if (!needs_frame(worker, row))
			continue;
		struct frame_key key = frame_key_of(worker, row);
		if (!(*found = frame_cache_find(&functions->frames, &key)))
			SJ_TRY(add_frame(worker, row, &key, found));
		for (uint32_t i = 0; i < (*found)->count; i++)
			*room += FRAME_ROOM + functions->labels.at[(*found)->numbers[i]]->length;
	}
	return SYMJET_OK;
}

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
	// Readers take a line that starts with either for a frame or a comment.
	if (!length || *comm == ' ' || *comm == '#') {
		*comm = '_';
		out += !length;
	}
	// stackcollapse-perf.pl wants two characters, and then a blank. perf's padding gives them.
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

// All of a frame's line but its file.
static inline char *put_frame(char *out, uint64_t addr, const struct label *name,
			      const struct symjet_frame *frame, bool has_stack)
{
	out = put_hex_padded(has_stack ? PUT(out, "\n\t") : PUT(out, " "), addr);
	out = put_label(PUT(out, " "), name);
	return symjet_frame_status(frame) ? out : put_hex(PUT(out, "+0x"), frame->offset);
}

// As in perf, an inlined function has its symbol's offset, and no file. The last line is
// left for its file.
static char *put_chain(char *out, uint64_t addr, const struct functions *functions,
		       const struct cached_frame *chain, const struct symjet_frame *frame)
{
	for (uint32_t i = 0; i < chain->count; i++)
		out = put_frame(i ? PUT(out, " (inlined)") : out, addr,
				functions->labels.at[chain->numbers[i]], frame, true);
	return out;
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
	const struct functions *functions = has_stack ? worker->state : NULL;
	if (functions)
		SJ_TRY(find_functions(worker, sample->first, own, &room));
	SJ_TRY_ALLOC(sj_vec_reserve(bytes, room));

	const uint64_t *addrs = chunk->batch.addrs + sample->first;
	char *const text = bytes->at, *out = put_heading(text + bytes->count, sample, event_type);
	for (size_t i = 0; i < own; i++) {
		starts[i] = (size_t)(out - text);
		const struct cached_frame *chain = functions ? functions->of_rows.at[i] : NULL;
		out = chain ? put_chain(out, addrs[i], functions, chain, &frames[i])
			    : put_frame(out, addrs[i], labelled[i].symbol, &frames[i], has_stack);
		out = put_label(PUT(out, " ("), labelled[i].dso->name);
		*out++ = ')';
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
	trim_functions(worker);
	bool with_lines;
	SJ_TRY(shows_inlines(worker, chunk, &with_lines));
	SJ_TRY(with_lines ? worker_resolve_lines(worker, chunk)
			  : worker_resolve(worker, chunk, worker->frames.at));
	for (size_t i = 0; i < chunk->sample_count; i++)
		SJ_TRY(put_sample(worker, chunk, i, out));
	return SYMJET_OK;
}

static enum symjet_result start(struct job *job)
{
	for (unsigned i = 0; job->options->inlines && i < job->options->threads; i++)
		SJ_TRY_ALLOC(job->workers[i].state = sj_zeroed_lines(sizeof(struct functions)));
	return SYMJET_OK;
}

static void deinit(struct job *job)
{
	for (unsigned i = 0; job->workers && i < job->options->threads && job->workers[i].state;
	     i++) {
		functions_deinit(job->workers[i].state);
		free(job->workers[i].state);
	}
}

const struct sink perf_script_sink = {.style = SJ_ESCAPE_TEXT,
				      .is_streaming = true,
				      .work = work,
				      .start = start,
				      .deinit = deinit};
