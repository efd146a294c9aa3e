// The memory that records wait in. Blocks are aligned to their size, so a record's address tells
// its block, and a block is reused once nothing holds it. One thread at a time holds and lets go.
#pragma once

#include "base/vec.h"

#define SJ_PERF_BLOCK ((size_t)512 << 10)

struct sj_perf_block {
	struct sj_perf_block *next_free;
	size_t holds;
	_Alignas(64) char bytes[];
};

// A zeroed struct is empty.
struct sj_perf_blocks {
	SJ_VEC(struct sj_perf_block *) all;
	struct sj_perf_block *free;
};

void sj_perf_blocks_deinit(struct sj_perf_blocks *blocks);

// Bytes at the end of a block's used part, which are not yet records. Zeroed, it has none.
struct sj_perf_window {
	struct sj_perf_block *block; // held
	char *at, *end;
};

static inline size_t sj_perf_window_size(const struct sj_perf_window *window)
{
	return window->block ? (size_t)(window->end - window->at) : 0;
}

static inline size_t sj_perf_window_room(const struct sj_perf_window *window)
{
	return window->block ? (size_t)((char *)window->block + SJ_PERF_BLOCK - window->end) : 0;
}

// Makes room for `size` more bytes, up to half a block. The window's bytes may move, and records
// before them that are not held are gone.
enum symjet_result sj_perf_window_reserve(struct sj_perf_window *window,
					  struct sj_perf_blocks *blocks, size_t size);

static inline struct sj_perf_block *sj_perf_block_of(const char *record)
{
	return (struct sj_perf_block *)(record - (uintptr_t)record % SJ_PERF_BLOCK);
}

static inline void sj_perf_hold(const char *record)
{
	sj_perf_block_of(record)->holds++;
}

static inline void sj_perf_let_go(struct sj_perf_blocks *blocks, const char *record)
{
	struct sj_perf_block *block = sj_perf_block_of(record);
	if (--block->holds)
		return;
	block->next_free = blocks->free;
	blocks->free = block;
}

static inline void sj_perf_window_close(struct sj_perf_window *window,
					struct sj_perf_blocks *blocks)
{
	if (window->block)
		sj_perf_let_go(blocks, window->block->bytes);
	*window = (struct sj_perf_window){0};
}
