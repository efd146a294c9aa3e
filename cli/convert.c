#include "cli/convert.h"

static enum symjet_result start(struct job *job)
{
	job->names_nothing = true;
	return SYMJET_OK;
}

static enum symjet_result work(struct worker *worker, const struct chunk *chunk, sj_bytes *bytes)
{
	size_t count = chunk->batch.count;
	SJ_TRY_ALLOC(sj_vec_reserve(&worker->offsets, count) &&
		     sj_vec_reserve(bytes, count * sizeof "0x0123456789abcdef" + DIGITS_SLACK));
	struct symjet_location *locations = worker->offsets.at;
	SJ_TRY(worker_convert(worker, chunk, worker->options->to, locations));
	char *out = bytes->at + bytes->count;
	for (size_t i = 0; i < count; i++) {
		// An address in some other file would pass for one in the file asked about.
		if (chunk->dso && locations[i].dso && locations[i].dso != chunk->dso)
			locations[i] = (struct symjet_location){.status = SYMJET_NO_MAP};
		out = locations[i].status ? PUT(out, "-")
					  : put_hex(PUT(out, "0x"), locations[i].addr);
		*out++ = '\n';
	}
	bytes->count = (size_t)(out - bytes->at);
	return worker_count_locations(worker, chunk, locations);
}

const struct sink convert_sink = {.style = SJ_ESCAPE_TEXT, .work = work, .start = start};
