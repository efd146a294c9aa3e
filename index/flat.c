#include "index/flat.h"

#include <stdlib.h>
#include <string.h>

#include "index/view.h"

// Stops counting once there are too many.
static size_t count_ranges(const struct sj_node *node, size_t count)
{
	if (!node || !node->height)
		return count + (node ? node->count : 0);
	for (size_t i = 0; i < node->count && count <= SJ_FLAT_MAX; i++)
		count = count_ranges(SJ_CHILDREN(node)[i], count);
	return count;
}

static size_t copy_ranges(const struct sj_node *node, uint64_t *starts, struct sj_range *ranges)
{
	size_t count = 0;
	if (node && !node->height) {
		memcpy(starts, node->keys, node->count * sizeof *starts);
		memcpy(ranges, node->values, node->count * sizeof *ranges);
		return node->count;
	}
	for (size_t i = 0; node && i < node->count; i++)
		count += copy_ranges(SJ_CHILDREN(node)[i], starts + count, ranges + count);
	return count;
}

struct sj_flat *sj_flat_create(const struct sj_node *root)
{
	_Static_assert(sizeof(struct sj_range) == sizeof(struct sj_value),
		       "leaves are copied whole");
	size_t count = count_ranges(root, 0),
	       padded = count ? (count + SJ_FANOUT - 1) / SJ_FANOUT * SJ_FANOUT : SJ_FANOUT;
	size_t bytes = sizeof(struct sj_flat);
	if (count <= SJ_FLAT_MAX)
		bytes += padded * sizeof(uint64_t) + (count / 2 + 1) * 2 * sizeof(struct sj_range);
	struct sj_flat *flat = aligned_alloc(64, bytes);
	if (!flat)
		return NULL;
	*flat = (struct sj_flat){.root = root,
				 .bytes = bytes,
				 .refs = 1,
				 .group = count <= SJ_FLAT_MAX / 4 ? SJ_FANOUT / 2 : SJ_FANOUT};
	if (count > SJ_FLAT_MAX)
		return flat;

	struct sj_range *ranges = (struct sj_range *)(flat->starts + padded) + 1;
	memset(flat->starts, 0xff, padded * sizeof(uint64_t));
	copy_ranges(root, flat->starts, ranges);
	for (size_t i = 1; i <= SJ_FANOUT; i++)
		flat->tops[i - 1] =
			i * flat->group < count ? flat->starts[i * flat->group] : UINT64_MAX;
	ranges[-1] = sj_empty_range;
	flat->ranges = ranges;
	return flat;
}

void sj_flat_acquire(struct sj_flat *flat)
{
	if (flat)
		flat->refs++;
}

void sj_flat_release(struct sj_flat *flat)
{
	if (flat && !--flat->refs)
		free(flat);
}
