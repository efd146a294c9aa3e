#include "io/unwind/listed_source.h"

#include "base/sort.h"

struct listed_source {
	struct sj_rule_source source;
	sj_rule_draft draft;
};

static struct listed_source *listed_of(const struct sj_rule_source *source)
{
	return SJ_CONTAINER(source, struct listed_source, source);
}

static enum symjet_result read_unit(const struct sj_rule_source *source, size_t unit,
				    sj_rule_draft *draft)
{
	(void)unit;
	const sj_rule_draft *own = &listed_of(source)->draft;
	SJ_TRY_ALLOC(sj_vec_reserve(draft, own->count));
	SJ_EACH (piece, own)
		draft->at[draft->count++] = *piece;
	return SYMJET_OK;
}

static void destroy(struct sj_rule_source *source)
{
	free(listed_of(source)->draft.at);
	free(listed_of(source));
}

static const struct sj_rule_source_type listed_type = {read_unit, destroy};

enum symjet_result sj_listed_source_open(const sj_rule_ranges *ranges, struct sj_rule_source **out)
{
	if (!ranges->count)
		return SYMJET_OK;
	struct listed_source *listed = calloc(1, sizeof *listed);
	SJ_TRY_ALLOC(listed);
	SJ_AUTO(sj_rule_source_close) struct sj_rule_source *source = &listed->source;
	source->type = &listed_type;
	SJ_AUTO_FREE uint32_t *order =
		sj_sorted_order(ranges->at, ranges->count, sizeof *ranges->at);
	SJ_TRY_ALLOC(order &&
		     sj_vec_push(&source->units, (struct sj_rule_unit){ranges->at[*order].start}));
	for (size_t i = 0; i < ranges->count; i++) {
		const struct sj_rule_range *range = &ranges->at[order[i]];
		SJ_TRY(sj_rule_draft_add(&listed->draft, range->start, range->end, range->rule));
	}
	source->bytes = sizeof *listed + listed->draft.capacity * sizeof *listed->draft.at;
	*out = SJ_TAKE(source);
	return SYMJET_OK;
}
