#include "base/vec.h"

#include <string.h>

#include "base/arithmetic.h"

bool sj_vec_grow(void *at, size_t *capacity, size_t count, size_t extra, size_t item_size)
{
	if (extra > SIZE_MAX - count)
		return false;
	size_t wanted = SJ_MAX(count + extra, *capacity + *capacity / 2 + 8);
	void *items;
	memcpy(&items, at, sizeof items);
	items = reallocarray(items, wanted, item_size);
	if (!items)
		return false;
	memcpy(at, &items, sizeof items);
	*capacity = wanted;
	return true;
}

void *sj_zeroed_lines(size_t size)
{
	size = sj_round_up(size, 64);
	void *memory = aligned_alloc(64, size);
	return memory ? memset(memory, 0, size) : NULL;
}

bool sj_bytes_append(sj_bytes *bytes, const void *data, size_t size)
{
	if (!sj_vec_reserve(bytes, size))
		return false;
	if (size)
		memcpy(bytes->at + bytes->count, data, size);
	bytes->count += size;
	return true;
}
