#include "io/perf/blocks.h"

#include <string.h>

void sj_perf_blocks_deinit(struct sj_perf_blocks *blocks)
{
	SJ_EACH (block, &blocks->all)
		free(*block);
	free(blocks->all.at);
}

static enum symjet_result take_block(struct sj_perf_blocks *blocks, struct sj_perf_block **out)
{
	struct sj_perf_block *block = blocks->free;
	if (block) {
		blocks->free = block->next_free;
	} else {
		SJ_TRY_ALLOC(sj_vec_reserve(&blocks->all, 1) &&
			     (block = aligned_alloc(SJ_PERF_BLOCK, SJ_PERF_BLOCK)));
		blocks->all.at[blocks->all.count++] = block;
	}
	block->holds = 1;
	*out = block;
	return SYMJET_OK;
}

// If only the window holds its block, the window moves back to the block's start, which is still in
// the CPU's cache.
enum symjet_result sj_perf_window_reserve(struct sj_perf_window *window,
					  struct sj_perf_blocks *blocks, size_t size)
{
	struct sj_perf_block *block = window->block;
	if (!block || block->holds > 1) {
		if (sj_perf_window_room(window) >= size)
			return SYMJET_OK;
		SJ_TRY(take_block(blocks, &block));
	}
	size_t rest = sj_perf_window_size(window);
	if (rest && window->at != block->bytes)
		memmove(block->bytes, window->at, rest);
	if (window->block != block)
		sj_perf_window_close(window, blocks);
	*window = (struct sj_perf_window){block, block->bytes, block->bytes + rest};
	return SYMJET_OK;
}
