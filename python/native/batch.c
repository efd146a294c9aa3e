#include "batch.h"

#include <string.h>

#include "base/result.h"

static bool allocate_bitmap(uint8_t **bitmap, size_t rows)
{
	size_t size = rows / 8 + 1;
	if ((*bitmap = malloc(size)))
		memset(*bitmap, 0xff, size);
	return *bitmap != NULL;
}

#define ALLOCATE(pointer, count) ((pointer) = reallocarray(NULL, count, sizeof *(pointer)))

static bool allocate_output(struct sjpy_output *out, struct sjpy_wanted wanted, size_t rows)
{
	bool ok = true;
	if (wanted.fields >> SJPY_FIELD_SYMBOL & 1)
		ok &= ALLOCATE(out->symbols, rows) && allocate_bitmap(&out->symbol_validity, rows);
	if (wanted.fields >> SJPY_FIELD_OFFSET & 1)
		ok &= ALLOCATE(out->offsets, rows) && allocate_bitmap(&out->offset_validity, rows);
	if (wanted.fields >> SJPY_FIELD_DSO & 1)
		ok &= ALLOCATE(out->dsos, rows) && allocate_bitmap(&out->dso_validity, rows);
	if (wanted.fields >> SJPY_FIELD_BUILD_ID & 1)
		ok &= ALLOCATE(out->build_ids, rows) &&
		      allocate_bitmap(&out->build_id_validity, rows);
	if (wanted.fields >> SJPY_FIELD_STATUS & 1)
		ok &= ALLOCATE(out->statuses, rows) != NULL;
	if ((out->lists = wanted.lists))
		ok &= ALLOCATE(out->list_offsets, rows + 1) != NULL;
	return ok;
}

struct sjpy_batch *sjpy_batch_create(struct symjet_engine *engine, struct sjpy_wanted wanted,
				     size_t capacity)
{
	struct sjpy_batch *batch = calloc(1, sizeof *batch);
	if (!batch)
		return NULL;
	batch->capacity = capacity;
	if (ALLOCATE(batch->samples, capacity) && ALLOCATE(batch->addrs, capacity) &&
	    allocate_output(&batch->output, wanted, capacity))
		batch->query = sjpy_query_create(engine, SYMJET_SPACE_RUNTIME, wanted.demangle);
	if (!batch->query) {
		sjpy_batch_destroy(batch);
		return NULL;
	}
	sjpy_query_begin(batch->query, &batch->output);
	return batch;
}

void sjpy_batch_destroy(struct sjpy_batch *batch)
{
	if (!batch)
		return;
	sjpy_query_destroy(batch->query);
	const struct sjpy_output out = batch->output;
	void *owned[] = {out.symbols,  out.symbol_validity, out.offsets,    out.offset_validity,
			 out.dsos,     out.dso_validity,    out.build_ids,  out.build_id_validity,
			 out.statuses, out.list_offsets,    batch->samples, batch->addrs};
	for (size_t i = 0; i < SJ_COUNT(owned); i++)
		free(owned[i]);
	free(batch);
}

bool sjpy_batch_has_room(const struct sjpy_batch *batch, size_t samples, size_t rows)
{
	return samples <= batch->capacity - batch->sample_count &&
	       rows <= batch->capacity - batch->row_count;
}

enum symjet_result sjpy_batch_append(struct sjpy_batch *batch, const struct symjet_sample *samples,
				     size_t count, const struct sjpy_input *rows)
{
	memcpy(batch->samples + batch->sample_count, samples, count * sizeof *samples);
	memcpy(batch->addrs + batch->row_count, rows->addrs.values,
	       rows->count * sizeof *batch->addrs);
	batch->sample_count += count;
	batch->row_count += rows->count;
	return sjpy_query_append(batch->query, rows);
}
