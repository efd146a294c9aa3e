#include "base/arena.h"

#include <string.h>

#include "base/arithmetic.h"
#include "base/limits.h"
#include "base/result.h"

struct sj_arena_block {
	struct sj_arena_block *previous;
	char data[];
};

void sj_arena_deinit(struct sj_arena *arena)
{
	while (arena->blocks) {
		struct sj_arena_block *block = arena->blocks;
		arena->blocks = block->previous;
		free(block);
	}
	*arena = (struct sj_arena){0};
}

char *sj_arena_alloc(struct sj_arena *arena, size_t size)
{
	if (size > arena->left || !arena->next) {
		size_t room = size + SJ_MIN(arena->bytes + 256, SJ_MIB);
		struct sj_arena_block *block = malloc(sizeof *block + room);
		if (!block)
			return NULL;
		block->previous = arena->blocks;
		*arena = (struct sj_arena){block, block->data, room, arena->bytes + room};
	}
	char *memory = arena->next;
	arena->next += size;
	arena->left -= size;
	return memory;
}

void *sj_arena_alloc_aligned(struct sj_arena *arena, size_t size)
{
	const size_t most_padding = sizeof(uint64_t) - 1;
	char *memory = sj_arena_alloc(arena, size + most_padding);
	if (!memory)
		return NULL;
	size_t padding = sj_padding((uintptr_t)memory, sizeof(uint64_t));
	sj_arena_give_back(arena, most_padding - padding);
	return memory + padding;
}

char *sj_arena_copy(struct sj_arena *arena, const char *text, size_t length)
{
	char *copy = sj_arena_alloc(arena, length + 1);
	if (copy) {
		memcpy(copy, text, length);
		copy[length] = '\0';
	}
	return copy;
}
