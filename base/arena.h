// Small allocations that never move and are freed together. A zeroed arena is empty.
#pragma once

#include <stddef.h>

struct sj_arena {
	struct sj_arena_block *blocks;
	char *next;
	size_t left;
	size_t bytes; // taken from the allocator
};

void sj_arena_deinit(struct sj_arena *arena);

// Unaligned memory, or NULL.
char *sj_arena_alloc(struct sj_arena *arena, size_t size);

// Memory that is aligned to 8 bytes, or NULL.
void *sj_arena_alloc_aligned(struct sj_arena *arena, size_t size);

// Gives the last `size` bytes of the latest allocation back to the arena.
static inline void sj_arena_give_back(struct sj_arena *arena, size_t size)
{
	arena->next -= size;
	arena->left += size;
}

// A copy of `length` bytes with a NUL after them, or NULL.
char *sj_arena_copy(struct sj_arena *arena, const char *text, size_t length);
