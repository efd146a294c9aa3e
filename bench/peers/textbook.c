// The textbook resolver: bsearch over a process's maps, then over a file's functions. glibc's
// bsearch is inlined with its comparison.
#include "bench/peers/plain.h"

static int compare_to_range(const void *key, const void *item)
{
	uint64_t addr = *(const uint64_t *)key;
	const struct range *range = item;
	return addr < range->start ? -1 : addr - range->start >= range->size;
}

static inline struct symjet_frame look_up(struct plain_row row, size_t map_count, uint64_t addr)
{
	uint64_t key = addr - row.back;
	const struct map *map = bsearch(&key, row.maps, map_count, sizeof *map, compare_to_range);
	if (!map)
		return (struct symjet_frame){0, SYMJET_NO_MAP, 0};
	map = map_as_of(map, row.time);
	key -= map->bias;
	const struct range *range =
		bsearch(&key, map->ranges, map->range_count, sizeof *range, compare_to_range);
	if (!range)
		return (struct symjet_frame){key, SYMJET_NO_SYMBOL, map->table};
	return (struct symjet_frame){key + row.back - range->start,
				     SYMJET_FIRST_SYMBOL + (uint32_t)(range - map->ranges),
				     map->table};
}

static void resolve(void *state, const struct workload *workload, size_t first, size_t count)
{
	struct plain *plain = state;
	for (size_t i = 0; i < count; i++)
		plain->frames[i] = look_up(plain_row(plain, workload, first + i), plain->maps_each,
					   workload->addrs[first + i]);
}

PEER(.name = "textbook", .is_exact = true, .open = plain_open, .resolve = resolve,
     .fetch_names = plain_fetch_names, .answer = plain_answer, .close = plain_close)
