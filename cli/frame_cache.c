#include "cli/frame_cache.h"

void frame_cache_deinit(struct frame_cache *cache)
{
	sj_set_deinit(&cache->set);
	sj_arena_deinit(&cache->arena);
}

enum symjet_result frame_cache_add(struct frame_cache *cache, const struct frame_key *key,
				   const uint32_t *numbers, uint32_t count,
				   const struct cached_frame **frame)
{
	struct cached_frame *made =
		sj_arena_alloc_aligned(&cache->arena, sizeof *made + count * sizeof *numbers);
	SJ_TRY_ALLOC(made);
	*made = (struct cached_frame){.key = *key, .count = count};
	memcpy(made->numbers, numbers, count * sizeof *numbers);
	SJ_TRY_ALLOC(sj_set_add(&cache->set, frame_key_hash(key), made));
	*frame = made;
	return SYMJET_OK;
}
