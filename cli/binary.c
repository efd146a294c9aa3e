#include "cli/binary.h"

#include "base/limits.h"
#include "cli/output.h"

enum {
	VERSION = 1,
	RECORD_DSO = 1,
	RECORD_SYMBOL = 2
};

static bool put32(sj_bytes *out, uint32_t value)
{
	value = htole32(value);
	return sj_bytes_append(out, &value, sizeof value);
}

static bool put64(sj_bytes *out, uint64_t value)
{
	return put32(out, (uint32_t)value) && put32(out, (uint32_t)(value >> 32));
}

static bool put_string(sj_bytes *out, const void *bytes, size_t length)
{
	return put32(out, (uint32_t)length) && sj_bytes_append(out, bytes, length);
}

static enum symjet_result start(struct job *job)
{
	(void)job;
	if (output_is_terminal())
		return sj_fail(SYMJET_INVALID,
			       "binary output is not for a terminal: give -o, or a pipe");
	SJ_AUTO_FREE sj_bytes header = {0};
	SJ_TRY_ALLOC(sj_bytes_append(&header, "SYMJETFR", 8) && put32(&header, VERSION) &&
		     put32(&header, sizeof(struct symjet_frame)));
	output_flush(&header, 0);
	return SYMJET_OK;
}

// Each worker marks the symbols that it meets, with a byte each.
static enum symjet_result mark_used(struct labels *labels, const struct symjet_frame *frames,
				    size_t count)
{
	for (size_t i = 0; i < count;) {
		struct dso_labels *dso;
		const uint32_t id = frames[i].dso;
		SJ_TRY(labels_dso(labels, id, &dso));
		if (frames[i].symbol >= dso->symbol_limit)
			SJ_TRY(labels_make_room(labels, dso, frames[i].symbol, 1));
		uint8_t *used = dso->by_symbol;
		const size_t limit = dso->symbol_limit;
#pragma GCC unroll 8
		for (; i < count; i++) {
			if (frames[i].dso != id || frames[i].symbol >= limit)
				break;
			used[frames[i].symbol] = 1;
		}
	}
	return SYMJET_OK;
}

static enum symjet_result work(struct worker *worker, const struct chunk *chunk, sj_bytes *out)
{
	size_t count = chunk->batch.count;
	SJ_TRY_ALLOC(sj_vec_reserve(out, count * sizeof(struct symjet_frame)));
	struct symjet_frame *frames = (void *)(out->at + out->count);
	SJ_TRY(worker_resolve(worker, chunk, frames));
	SJ_TRY(mark_used(&worker->labels, frames, count));
	for (size_t i = 0; __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__ && i < count; i++)
		frames[i] =
			(struct symjet_frame){htole64(frames[i].offset), htole32(frames[i].symbol),
					      htole32(frames[i].dso)};
	out->count += count * sizeof *frames;
	return SYMJET_OK;
}

static int compare_ids(const void *a, const void *b)
{
	return SJ_ORDER((*(struct dso_labels *const *)a)->id, (*(struct dso_labels *const *)b)->id);
}

// `copies` are the workers' records of one DSO.
static enum symjet_result put_names(struct labels *labels, struct dso_labels **copies, size_t count,
				    sj_bytes *out)
{
	const struct symjet_dso_info *info = &copies[0]->info;
	SJ_TRY_ALLOC(put32(out, RECORD_DSO) && put32(out, copies[0]->id) &&
		     put_string(out, info->name, strlen(info->name)) &&
		     put_string(out, info->build_id.bytes, info->build_id.length));
	size_t limit = 0;
	for (size_t i = 0; i < count; i++)
		limit = SJ_MAX(limit, copies[i]->symbol_limit);
	for (uint32_t id = SYMJET_FIRST_SYMBOL; id < limit; id++) {
		size_t user = 0;
		while (user < count && (id >= copies[user]->symbol_limit ||
					!((uint8_t *)copies[user]->by_symbol)[id]))
			user++;
		if (user == count)
			continue;
		struct symjet_symbol symbol;
		SJ_TRY(labels_fetch(labels, copies[user], id, &symbol));
		SJ_TRY_ALLOC(put32(out, RECORD_SYMBOL) && put32(out, id) &&
			     put64(out, symbol.objdump_addr) &&
			     put_string(out, symbol.name, symbol.length));
		output_flush(out, 64 * SJ_KIB);
	}
	return SYMJET_OK;
}

static enum symjet_result finish(struct job *job)
{
	SJ_AUTO_VEC(struct dso_labels *) dsos = {0};
	for (unsigned i = 0; i < job->options->threads; i++)
		SJ_EACH (dso, &job->workers[i].labels.dsos)
			SJ_TRY_ALLOC(!(*dso)->id || sj_vec_push(&dsos, *dso));
	sj_vec_sort(&dsos, compare_ids);

	// No real frame has a symbol id of 0, so a frame with that id marks the end of the frames.
	SJ_AUTO_FREE sj_bytes out = {0};
	SJ_TRY_ALLOC(put64(&out, job->written_rows) && put64(&out, 0));
	for (size_t first = 0, end = 1; first < dsos.count; first = end++) {
		while (end < dsos.count && dsos.at[end]->id == dsos.at[first]->id)
			end++;
		SJ_TRY(put_names(&job->workers->labels, dsos.at + first, end - first, &out));
	}
	SJ_TRY_ALLOC(put32(&out, 0) && put64(&out, job->written_rows));
	output_flush(&out, 0);
	return SYMJET_OK;
}

const struct sink binary_sink = {
	.style = SJ_ESCAPE_TEXT, .work = work, .start = start, .finish = finish};
