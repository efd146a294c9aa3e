#include "index/view.h"

// A search that is sent here for want of a table reads these and finds nothing.
static const uint32_t no_buckets[2];
static const struct sj_extent no_ranges[SJ_WINDOW] = {
	{0, 0}, SJ_PADDING, SJ_PADDING, SJ_PADDING, SJ_PADDING, SJ_PADDING, SJ_PADDING, SJ_PADDING};

const struct sj_view sj_empty_view = {.buckets = no_buckets, .ranges = no_ranges};
sj_view_link sj_empty_link = &sj_empty_view;
const struct sj_range sj_empty_range = {.link = &sj_empty_link};

struct sj_view sj_view_of(const struct sj_table *table, uint64_t base, uint64_t span,
			  uint32_t first_id, bool is_offsets)
{
	if (!table->hot_span || !span)
		return sj_empty_view;
	return (struct sj_view){
		.base = base,
		.span = SJ_MIN(span, table->hot_span),
		.buckets = table->buckets,
		.ranges = table->ranges + table->hot.first,
		.shift = table->shift,
		.first_id = first_id + table->hot.first,
		.is_offsets = is_offsets,
	};
}
