#include "cli/worker.h"

// A worker's `lines` keeps every table that it has served from being evicted, so it is released
// after this many levels.
enum {
	LEVELS_PER_HOLD = 1 << 22
};

void worker_deinit(struct worker *worker)
{
	labels_deinit(&worker->labels);
	free(worker->event_types.at);
	free(worker->frames.at);
	free(worker->chains.at);
	free(worker->levels.at);
	symjet_lines_destroy(worker->lines);
	free(worker->labelled.at);
	free(worker->offsets.at);
	free(worker->objdumps.at);
	free(worker->lookups.at);
	free(worker->stepped_back.at);
}

static enum symjet_result count_miss(struct worker *worker, const struct chunk *chunk, size_t row,
				     uint32_t id, enum symjet_status status)
{
	if (chunk->samples && status == SYMJET_NO_MAP && !id) {
		uint32_t flags = chunk->batch.flags[row];
		worker->unmapped[flags & SYMJET_ADDR_GUEST    ? UNMAPPED_GUEST
				 : flags & SYMJET_ADDR_KERNEL ? UNMAPPED_KERNEL
				 : flags & SYMJET_ADDR_RETURN ? UNMAPPED_CALLER
							      : UNMAPPED_SAMPLED]++;
		return SYMJET_OK;
	}
	struct dso_labels *dso;
	SJ_TRY(labels_dso(&worker->labels, id, &dso));
	dso->misses[status]++;
	return SYMJET_OK;
}

// Here and below, `chains` is NULL unless lines are wanted.
static enum symjet_result resolve_batch(struct worker *worker, const struct symjet_batch *batch,
					struct symjet_frame *frames, struct symjet_chain *chains)
{
	if (!chains)
		return symjet_resolve(worker->engine, batch, frames);
	SJ_TRY(symjet_resolve_lines(worker->engine, batch, frames, chains));
	for (size_t i = 0, count = worker->options->quiet ? 0 : batch->count; i < count; i++) {
		struct dso_labels *dso;
		SJ_TRY(labels_dso(&worker->labels, frames[i].dso, &dso));
		dso->line_queries++;
	}
	return SYMJET_OK;
}

static enum symjet_result resolve_chunk(struct worker *worker, const struct chunk *chunk,
					struct symjet_frame *frames, struct symjet_chain *chains)
{
	SJ_TRY(resolve_batch(worker, &chunk->batch, frames, chains));
	for (size_t i = 0; i < chunk->bad_count; i++) {
		frames[chunk->bad[i].row] =
			(struct symjet_frame){SYMJET_NO_OFFSET, SYMJET_BAD_INPUT, 0};
		if (chains)
			chains[chunk->bad[i].row] = (struct symjet_chain){.depth = 1};
	}
	worker->addresses += chunk->batch.count;
	const size_t count = worker->options->quiet ? 0 : chunk->batch.count;
#pragma GCC unroll 8
	for (size_t i = 0; i < count; i++)
		if (SJ_UNLIKELY(frames[i].symbol < SYMJET_FIRST_SYMBOL))
			SJ_TRY(count_miss(worker, chunk, i, frames[i].dso, frames[i].symbol));
	return SYMJET_OK;
}

enum symjet_result worker_resolve(struct worker *worker, const struct chunk *chunk,
				  struct symjet_frame *frames)
{
	return resolve_chunk(worker, chunk, frames, NULL);
}

enum symjet_result worker_resolve_lines(struct worker *worker, const struct chunk *chunk)
{
	SJ_TRY_ALLOC(sj_vec_reserve(&worker->frames, chunk->batch.count) &&
		     sj_vec_reserve(&worker->chains, chunk->batch.count));
	return resolve_chunk(worker, chunk, worker->frames.at, worker->chains.at);
}

enum symjet_result worker_count_interned(struct worker *worker, const struct chunk *chunk,
					 const struct symjet_interned *interned)
{
	worker->addresses += chunk->batch.count;
	for (size_t i = 0; i < interned->missed_count; i++) {
		const struct symjet_frame *frame =
			&interned->frames[interned->numbers[interned->missed[i]]];
		SJ_TRY(count_miss(worker, chunk, interned->missed[i], frame->dso, frame->symbol));
	}
	uint64_t *of_no_dso = worker->labels.dsos.at[0]->misses;
	of_no_dso[SYMJET_NO_MAP] -= chunk->bad_count;
	of_no_dso[SYMJET_BAD_INPUT] += chunk->bad_count;
	for (size_t i = 0; interned->chains && !worker->options->quiet && i < interned->new_count;
	     i++) {
		struct dso_labels *dso;
		SJ_TRY(labels_dso(&worker->labels, interned->frames[interned->first_new + i].dso,
				  &dso));
		dso->line_queries++;
	}
	return SYMJET_OK;
}

void worker_release_lines(struct worker *worker)
{
	symjet_lines_destroy(SJ_TAKE(worker->lines));
	worker->held_levels = 0;
}

enum symjet_result worker_fetch_levels(struct worker *worker, const struct symjet_frame *frames,
				       const struct symjet_chain *chains, size_t count)
{
	if (worker->held_levels >= LEVELS_PER_HOLD)
		worker_release_lines(worker);
	if (!worker->lines)
		SJ_TRY(symjet_lines_create(worker->engine, &worker->lines));
	size_t levels = 0;
	for (size_t i = 0; i < count; i++)
		levels += chains[i].depth;
	worker->levels.count = 0;
	SJ_TRY_ALLOC(sj_vec_reserve(&worker->levels, levels));
	worker->levels.count = levels;
	worker->held_levels += levels;
	return symjet_lines_get(worker->lines, frames, chains, count, worker->options->demangle,
				worker->levels.at);
}

enum symjet_result worker_convert(struct worker *worker, const struct chunk *chunk,
				  enum symjet_space to, struct symjet_location *locations)
{
	SJ_TRY(symjet_convert(worker->engine, &chunk->batch, to, locations));
	for (size_t i = 0; i < chunk->bad_count; i++)
		locations[chunk->bad[i].row] =
			(struct symjet_location){SYMJET_NO_OFFSET, SYMJET_BAD_INPUT, 0};
	return SYMJET_OK;
}

enum symjet_result worker_count_locations(struct worker *worker, const struct chunk *chunk,
					  const struct symjet_location *locations)
{
	worker->addresses += chunk->batch.count;
	for (size_t i = 0; i < chunk->batch.count; i++)
		if (locations[i].status)
			SJ_TRY(count_miss(worker, chunk, i, locations[i].dso, locations[i].status));
	return SYMJET_OK;
}

enum symjet_result worker_count_stacks(struct worker *worker, const struct chunk *chunk)
{
	for (size_t i = 0; i < chunk->sample_count; i++) {
		enum symjet_stack_end end = chunk->samples[i].stack_end;
		worker->stack_ends[end]++;
		if (end != SYMJET_STACK_NO_FILE && end != SYMJET_STACK_NO_RULES)
			continue;
		struct dso_labels *dso;
		SJ_TRY(labels_dso(&worker->labels, chunk->samples[i].end_dso, &dso));
		dso->stacks_without_file += end == SYMJET_STACK_NO_FILE;
		dso->stacks_without_rules += end == SYMJET_STACK_NO_RULES;
	}
	return SYMJET_OK;
}

enum symjet_result worker_label_frames(struct worker *worker, const struct symjet_frame *frames,
				       size_t count)
{
	SJ_TRY_ALLOC(sj_vec_reserve(&worker->labelled, count + LABEL_LOOKAHEAD));

	struct labelled_frame *labelled = worker->labelled.at;
	for (size_t i = 0; i < count; i++) {
		struct dso_labels *dso;
		SJ_TRY(labels_dso(&worker->labels, frames[i].dso, &dso));
		SJ_TRY(labels_symbol(&worker->labels, dso, frames[i].symbol, &labelled[i].symbol));
		labelled[i].dso = dso;
	}
	memset(labelled + count, 0, LABEL_LOOKAHEAD * sizeof *labelled);
	return SYMJET_OK;
}

// "cycles" also means "cycles:P", unless some event type has just that name.
static bool is_chosen(const struct worker *worker, const char *name)
{
	const char *wanted = worker->options->event_type;
	size_t length = wanted ? strlen(wanted) : 0;
	bool chosen = wanted && !strncmp(name, wanted, length) && strchr(":/", name[length]);
	struct symjet_event_type other = {.size = sizeof other};
	for (uint32_t i = 0;
	     chosen && name[length] && !symjet_recording_event(worker->recording, i, &other); i++)
		chosen = strcmp(other.name, wanted) != 0;
	return chosen;
}

enum symjet_result worker_event_type(struct worker *worker, uint32_t event_type,
				     const struct event_type_labels **labels)
{
	while (worker->event_types.count <= event_type) {
		struct event_type_labels made = {.info.size = sizeof made.info};
		SJ_TRY(symjet_recording_event(worker->recording,
					      (uint32_t)worker->event_types.count, &made.info));
		SJ_TRY(labels_render(&worker->labels, made.info.name, strlen(made.info.name),
				     &made.name));
		made.is_chosen = is_chosen(worker, made.info.name);
		SJ_TRY_ALLOC(sj_vec_push(&worker->event_types, made));
	}
	*labels = &worker->event_types.at[event_type];
	return SYMJET_OK;
}
