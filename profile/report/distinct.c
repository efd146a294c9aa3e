// Each stack is hashed by what the format shows of it. Then each thread takes a share of the
// hashes, and folds the equal stacks among them into one.
#include "profile/report/distinct.h"

#include "base/sort.h"
#include "profile/report/slices.h"

enum {
	SLICE_STACKS = 4096,
	LOOKAHEAD = 8,
};

struct folding {
	const struct sj_report *report;
	const struct sj_shown *frames;
	const uint32_t *origins;
	struct sj_distinct_stack *stacks;
	uint64_t *hashes;
	size_t shares;
};

// A walk over the levels that a stack shows, innermost first.
struct walk {
	const uint32_t *row, *end;
	uint32_t frame; // the next level, or 0 to go on with `row`
};

static struct walk walk_of(const struct sj_stack *stack)
{
	const uint32_t *rows = stack->key + SJ_KEY_FRAMES;
	return (struct walk){rows, rows + stack->key[SJ_KEY_DEPTH], 0};
}

static inline bool take_level(struct walk *walk, const struct sj_shown *frames, uint32_t *id)
{
	if (!walk->frame && walk->row == walk->end)
		return false;
	struct sj_shown shown = frames[walk->frame ? walk->frame : *walk->row++];
	*id = shown.id;
	walk->frame = shown.outer;
	return true;
}

static enum symjet_result hash_slice(void *context, struct sj_slice *slice)
{
	const struct folding *folding = context;
	const struct sj_report *report = folding->report;
	for (size_t i = slice->first; i < slice->end; i++) {
		const struct sj_stack *stack = report->stacks.at[i];
		struct walk walk = walk_of(stack);
		uint64_t hash = sj_hash_mix(0, folding->origins[stack->key[SJ_KEY_ORIGIN]]);
		for (uint32_t id; take_level(&walk, folding->frames, &id);)
			hash = sj_hash_multiply(hash + id, SJ_HASH_SPREAD);
		folding->hashes[i] = hash;
		folding->stacks[i] = (struct sj_distinct_stack){stack->first, stack, {0}, 0};
		if (sj_era_of(report, stack) == SJ_BASELINE)
			folding->stacks[i].baseline = sj_weight_of(report, stack->weights);
		else
			folding->stacks[i].weights = stack->weights;
	}
	return SYMJET_OK;
}

struct candidate {
	const struct folding *folding;
	const struct sj_stack *stack;
};

static bool is_shown_alike(const void *item, const void *key)
{
	const struct folding *folding = ((const struct candidate *)key)->folding;
	const struct sj_stack *a = ((const struct sj_distinct_stack *)item)->stack,
			      *b = ((const struct candidate *)key)->stack;
	if (a->key[SJ_KEY_DEPTH] == b->key[SJ_KEY_DEPTH] &&
	    !memcmp(a->key, b->key, sj_key_size(a->key)))
		return true;
	struct walk left = walk_of(a), right = walk_of(b);
	uint32_t left_id = folding->origins[a->key[SJ_KEY_ORIGIN]],
		 right_id = folding->origins[b->key[SJ_KEY_ORIGIN]];
	while (left_id == right_id) {
		bool has_left = take_level(&left, folding->frames, &left_id),
		     has_right = take_level(&right, folding->frames, &right_id);
		if (!has_left || !has_right)
			return has_left == has_right;
	}
	return false;
}

static void fold(struct sj_distinct_stack *into, struct sj_distinct_stack *other)
{
	if (other->first < into->first) {
		into->first = other->first;
		into->stack = other->stack;
	}
	sj_weights_add(&into->weights, other->weights);
	into->baseline += other->baseline;
	other->stack = NULL;
}

static inline size_t share_of(const struct folding *folding, uint64_t hash)
{
	return sj_hash_below(hash, folding->shares);
}

static enum symjet_result fold_share(void *context, struct sj_slice *slice)
{
	const struct folding *folding = context;
	const size_t count = folding->report->stacks.count;
	SJ_AUTO(sj_set_deinit) struct sj_set seen = {0};
	SJ_AUTO_VEC(uint32_t) own = {0};
	SJ_TRY_ALLOC(sj_vec_reserve(&own, count / folding->shares));
	for (uint32_t i = 0; i < count; i++)
		if (share_of(folding, folding->hashes[i]) == slice->first)
			SJ_TRY_ALLOC(sj_vec_push(&own, i));
	SJ_TRY_ALLOC(sj_set_reserve(&seen, own.count));
	for (size_t i = 0; i < own.count; i++) {
		sj_set_prefetch(&seen,
				folding->hashes[own.at[SJ_MIN(i + LOOKAHEAD, own.count - 1)]]);
		struct sj_distinct_stack *next = &folding->stacks[own.at[i]];
		uint64_t hash = folding->hashes[own.at[i]];
		struct sj_distinct_stack *known = sj_set_find(
			&seen, hash, is_shown_alike, &(struct candidate){folding, next->stack});
		if (known)
			fold(known, next);
		else
			SJ_TRY_ALLOC(sj_set_add(&seen, hash, next));
	}
	return SYMJET_OK;
}

void sj_distinct_deinit(struct sj_distinct *distinct)
{
	free(distinct->stacks);
	free(distinct->order);
}

enum symjet_result sj_distinct_init(struct sj_distinct *distinct, const struct sj_report *report,
				    const struct sj_shown *frames, const uint32_t *origins)
{
	const size_t count = report->stacks.count;
	SJ_AUTO_FREE uint64_t *hashes = reallocarray(NULL, count + 1, sizeof *hashes);
	SJ_TRY_ALLOC(hashes &&
		     (distinct->stacks = reallocarray(NULL, count + 1, sizeof *distinct->stacks)));
	struct folding folding = {
		report,  frames,
		origins, distinct->stacks,
		hashes,  SJ_MIN(report->options.threads, count / SLICE_STACKS + 1)};
	SJ_TRY(sj_for_slices(report, count, SLICE_STACKS, hash_slice, &folding));
	SJ_TRY(sj_for_slices(report, folding.shares, 1, fold_share, &folding));
	for (size_t i = 0; i < count; i++)
		if (distinct->stacks[i].stack)
			distinct->stacks[distinct->count++] = distinct->stacks[i];
	SJ_TRY_ALLOC(distinct->order = sj_sorted_order(distinct->stacks, distinct->count,
						       sizeof *distinct->stacks));
	return SYMJET_OK;
}
