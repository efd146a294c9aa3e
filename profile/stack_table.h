// Distinct stacks, and their weights. A zeroed table is empty. One thread at a time fills it.
#pragma once

#include "base/arena.h"
#include "base/hash.h"
#include "base/vec.h"

struct sj_weights {
	uint64_t samples, period;
};

// A key is a run of words: its origin, its depth, and that many frames, the sampled one first.
enum {
	SJ_KEY_ORIGIN,
	SJ_KEY_DEPTH,
	SJ_KEY_FRAMES,
};

static inline size_t sj_key_size(const uint32_t *key)
{
	return (SJ_KEY_FRAMES + key[SJ_KEY_DEPTH]) * sizeof *key;
}

static inline uint64_t sj_key_hash(const uint32_t *key)
{
	return sj_hash_bulk(0, key, sj_key_size(key));
}

struct sj_stack {
	uint64_t first; // the earliest of its samples, as sj_order_of() gives it
	struct sj_weights weights;
	uint32_t key[];
};

struct sj_stack_table {
	SJ_VEC(struct sj_stack *) list;   // in the order added
	SJ_VEC(struct sj_weights) totals; // by event
	struct sj_set set;
	struct sj_arena arena;
};

void sj_stack_table_deinit(struct sj_stack_table *table);

// Two steps of prefetching for sj_stack_table_get(): the hash table's entry, and then the stack
// that the entry points at.
static inline void sj_stack_table_prefetch(const struct sj_stack_table *table, uint64_t hash)
{
	sj_set_prefetch(&table->set, hash);
}

static inline void sj_stack_table_prefetch_key(const struct sj_stack_table *table, uint64_t hash)
{
	const char *likely = sj_set_likely(&table->set, hash);
	for (size_t line = 0; likely && line < 3; line++)
		__builtin_prefetch(likely + 64 * line);
}

// Finds the key's stack, or adds one without samples. NULL when memory runs out.
struct sj_stack *sj_stack_table_get(struct sj_stack_table *table, uint64_t hash,
				    const uint32_t *key);

// Makes `totals` long enough. False when memory runs out.
bool sj_stack_table_know_event(struct sj_stack_table *table, uint32_t event);

// Weights saturate at the largest number that pprof can hold. A report that needs such a weight is
// refused.
#define SJ_TOO_HEAVY ((uint64_t)INT64_MAX)

static inline void sj_weights_add(struct sj_weights *sum, struct sj_weights more)
{
	sum->samples += SJ_MIN(more.samples, SJ_TOO_HEAVY - sum->samples);
	sum->period += SJ_MIN(more.period, SJ_TOO_HEAVY - sum->period);
}

static inline void sj_stack_table_count(struct sj_stack_table *table, struct sj_stack *stack,
					uint32_t event, uint64_t first, struct sj_weights weights)
{
	stack->first = SJ_MIN(stack->first, first);
	sj_weights_add(&stack->weights, weights);
	sj_weights_add(&table->totals.at[event], weights);
}
