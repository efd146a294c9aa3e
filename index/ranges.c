#include "index/ranges.h"

_Static_assert(sizeof(struct sj_range) <= sizeof(struct sj_value), "a range fits in a tree");

bool sj_ranges_clear(struct sj_node **root, const struct sj_value_type *type, uint64_t start,
		     uint64_t last)
{
	// Work from the right, so that the part of a range beyond `last` is stored before that
	// range is cut.
	for (;;) {
		struct sj_entry entry = sj_tree_floor(*root, last);
		if (!entry.value)
			return true;
		struct sj_range old = *(const struct sj_range *)entry.value;
		if (old.last < start)
			return true;
		bool straddles = old.last > last;
		if (straddles && !sj_tree_put(root, type, last + 1, &old, sizeof old))
			return false;
		old.last = start - 1;
		if (entry.key < start ? !sj_tree_put(root, type, entry.key, &old, sizeof old)
				      : !sj_tree_remove(root, type, entry.key))
			return false;
	}
}

bool sj_ranges_assign(struct sj_node **root, const struct sj_value_type *type, uint64_t start,
		      const struct sj_range *range)
{
	return sj_ranges_clear(root, type, start, range->last) &&
	       sj_tree_put(root, type, start, range, sizeof *range);
}
