// What one worker has made of each distinct frame, so that it fetches the frame's levels
// once, however many samples have it. A zeroed cache is empty.
#pragma once

#include "cli/worker.h"

struct frame_key {
	uint64_t chain;
	uint64_t file_offset; // only for pprof
	uint32_t symbol, dso;
};

struct cached_frame {
	struct frame_key key;
	uint32_t count;
	uint32_t numbers[]; // whose meaning is the sink's
};

struct frame_cache {
	struct sj_set set;
	struct sj_arena arena;
};

void frame_cache_deinit(struct frame_cache *cache);

// Whether a resolved row shows more than its symbol. Where there is no symbol, the debug
// information may still name a function.
static inline bool needs_frame(const struct worker *worker, size_t row)
{
	if (worker->options->format == PPROF)
		return true;
	if (!worker->options->inlines)
		return false;
	const struct symjet_chain *chain = &worker->chains.at[row];
	return chain->depth > 1 || (symjet_frame_status(&worker->frames.at[row]) && chain->id);
}

static inline struct frame_key frame_key_of(const struct worker *worker, size_t row)
{
	return (struct frame_key){
		.chain = worker->options->inlines ? worker->chains.at[row].id : 0,
		.file_offset = worker->options->format == PPROF ? worker->offsets.at[row].addr : 0,
		.symbol = worker->frames.at[row].symbol,
		.dso = worker->frames.at[row].dso,
	};
}

static inline uint64_t frame_key_hash(const struct frame_key *key)
{
	return sj_hash_mix(sj_hash_mix(0, key->chain), key->file_offset) +
	       ((uint64_t)key->dso << 32 | key->symbol);
}

static inline bool frame_has_key(const void *frame, const void *key)
{
	return !memcmp(&((const struct cached_frame *)frame)->key, key, sizeof(struct frame_key));
}

// NULL if it has not been added.
static inline const struct cached_frame *frame_cache_find(const struct frame_cache *cache,
							  const struct frame_key *key)
{
	return sj_set_find(&cache->set, frame_key_hash(key), frame_has_key, key);
}

// Adds a frame that is not there yet.
enum symjet_result frame_cache_add(struct frame_cache *cache, const struct frame_key *key,
				   const uint32_t *numbers, uint32_t count,
				   const struct cached_frame **frame);
