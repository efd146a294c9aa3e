#include "cli/numbering.h"

void known_numbers_deinit(struct known_numbers *known)
{
	frame_cache_deinit(&known->frames);
	free(known->key.at);
}

static bool start_key(sj_bytes *key, const void *head, size_t size)
{
	key->count = 0;
	return sj_bytes_append(key, head, size);
}

static enum symjet_result number_key(struct known_numbers *known, struct tallies *table,
				     uint32_t *number)
{
	const sj_bytes *key = &known->key;
	uint64_t hash = tally_hash(key->at, key->count);
	pthread_mutex_lock(&known->shared->lock);
	const struct tally *tally = tallies_get(table, hash, key->at, key->count);
	*number = tally ? tally->number : 0;
	pthread_mutex_unlock(&known->shared->lock);
	return tally ? SYMJET_OK : sj_no_memory();
}

// Here and below, a key holds only what the format shows: what it cannot tell apart is one.
static enum symjet_result number_file(struct known_numbers *known, const struct dso_labels *dso,
				      uint32_t *number)
{
	struct profile *profile = known->shared->profile;
	struct profile_file file = {.kind = dso->info.kind};
	*number = 0;
	if (profile->options->format == FOLDED)
		return SYMJET_OK;
	if (profile->options->format == PPROF)
		file.build_id = dso->info.build_id;
	SJ_TRY_ALLOC(start_key(&known->key, &file, sizeof file) &&
		     sj_bytes_append(&known->key, dso->info.name, strlen(dso->info.name)));
	return number_key(known, &profile->files, number);
}

static enum symjet_result number_function(struct known_numbers *known, uint32_t file,
					  const struct symjet_level *level, uint32_t *number)
{
	struct profile *profile = known->shared->profile;
	const char *name = function_name(level);
	SJ_TRY_ALLOC(start_key(&known->key, &file, sizeof file) &&
		     sj_bytes_append(&known->key, name, strlen(name) + 1));
	if (level->file && profile->options->format == PPROF)
		SJ_TRY_ALLOC(sj_bytes_append(&known->key, level->file, level->file_length));
	return number_key(known, &profile->functions, number);
}

// `by_symbol` holds numbers plus one.
static enum symjet_result add_symbol(struct known_numbers *known, struct worker *worker,
				     struct dso_labels *dso, uint32_t symbol)
{
	struct symjet_symbol plain = {.name = ""};
	uint32_t file, function;
	SJ_TRY(labels_make_room(&worker->labels, dso, symbol, sizeof(uint32_t)));
	if (worker->options->grouping == BY_SYMBOL)
		SJ_TRY(labels_fetch(&worker->labels, dso, symbol, &plain));
	SJ_TRY(number_file(known, dso, &file));
	SJ_TRY(number_function(known, file, &(struct symjet_level){.function = plain.name},
			       &function));
	((uint32_t *)dso->by_symbol)[symbol] = function + 1;
	return SYMJET_OK;
}

static inline enum symjet_result number_symbol(struct known_numbers *known, struct worker *worker,
					       const struct symjet_frame *frame, uint32_t *number)
{
	struct dso_labels *dso;
	SJ_TRY(labels_dso(&worker->labels, frame->dso, &dso));
	if (SJ_UNLIKELY(frame->symbol >= dso->symbol_limit ||
			!((uint32_t *)dso->by_symbol)[frame->symbol]))
		SJ_TRY(add_symbol(known, worker, dso, frame->symbol));
	*number = ((uint32_t *)dso->by_symbol)[frame->symbol] - 1;
	return SYMJET_OK;
}

static enum symjet_result number_levels(struct known_numbers *known, struct worker *worker,
					size_t row, struct profile_line *lines)
{
	struct dso_labels *dso;
	uint32_t file;
	SJ_TRY(labels_dso(&worker->labels, worker->frames.at[row].dso, &dso));
	SJ_TRY(number_file(known, dso, &file));
	SJ_TRY(worker_fetch_levels(worker, row, 1));
	SJ_EACH (level, &worker->levels) {
		*lines = (struct profile_line){.line = level->line, .column = level->column};
		SJ_TRY(number_function(known, file, level, &lines++->function));
	}
	return SYMJET_OK;
}

static enum symjet_result add_frame(struct known_numbers *known, struct worker *worker, size_t row,
				    const struct frame_key *key, const struct cached_frame **frame)
{
	struct profile_line lines[SYMJET_MAX_DEPTH];
	uint32_t numbers[SYMJET_MAX_DEPTH], depth = key->chain ? worker->chains.at[row].depth : 1;
	lines[0] = (struct profile_line){0};
	SJ_TRY(key->chain
		       ? number_levels(known, worker, row, lines)
		       : number_symbol(known, worker, &worker->frames.at[row], &lines[0].function));
	if (worker->options->format != PPROF) {
		for (uint32_t i = 0; i < depth; i++)
			numbers[i] = lines[i].function;
		return frame_cache_add(&known->frames, key, numbers, depth, frame);
	}
	struct profile_location location = {.file_offset = key->file_offset};
	SJ_TRY_ALLOC(start_key(&known->key, &location, sizeof location) &&
		     sj_bytes_append(&known->key, lines, depth * sizeof *lines));
	SJ_TRY(number_key(known, &known->shared->profile->locations, numbers));
	return frame_cache_add(&known->frames, key, numbers, 1, frame);
}

static enum symjet_result number_frame(struct known_numbers *known, struct worker *worker,
				       size_t row, uint32_t **next)
{
	struct frame_key key = frame_key_of(worker, row);
	const struct cached_frame *frame = frame_cache_find(&known->frames, &key);
	if (SJ_UNLIKELY(!frame))
		SJ_TRY(add_frame(known, worker, row, &key, &frame));
	for (uint32_t i = 0; i < frame->count; i++)
		*(*next)++ = frame->numbers[i];
	return SYMJET_OK;
}

enum symjet_result number_rows(struct known_numbers *known, struct worker *worker, size_t first,
			       size_t count, uint32_t **next)
{
	for (size_t row = first; row < first + count; row++)
		SJ_TRY(needs_frame(worker, row)
			       ? number_frame(known, worker, row, next)
			       : number_symbol(known, worker, &worker->frames.at[row], (*next)++));
	return SYMJET_OK;
}
