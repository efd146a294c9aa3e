// A radix sort of (key, index) pairs packed in one word each. Keys go 32 bits at
// a time, low half first, and digits in which all keys agree are skipped.
#include "base/sort.h"

#include <string.h>

#include "base/large.h"

enum {
	DIGIT_BITS = 11,
	DIGITS = 3,
	BINS = 1 << DIGIT_BITS,
	FEW = 48, // below this, clearing the bins costs more than sorting by insertion
};

static uint64_t key_at(const void *items, size_t stride, size_t index)
{
	uint64_t key;
	memcpy(&key, (const char *)items + index * stride, sizeof key);
	return key;
}

static unsigned digit_of(uint64_t pair, unsigned digit)
{
	return (pair >> (32 + digit * DIGIT_BITS)) & (BINS - 1);
}

// Sorts by the high half. The result is in whichever array is returned.
static uint64_t *sort_pairs(uint64_t *pairs, uint64_t *spare, size_t count)
{
	uint32_t bins[DIGITS][BINS] = {{0}};
	for (size_t i = 0; i < count; i++)
		for (unsigned digit = 0; digit < DIGITS; digit++)
			bins[digit][digit_of(pairs[i], digit)]++;
	for (unsigned digit = 0; digit < DIGITS; digit++) {
		uint32_t *next = bins[digit];
		if (next[digit_of(pairs[0], digit)] == count)
			continue;
		for (uint32_t bin = 0, total = 0; bin < BINS; bin++) {
			total += next[bin];
			next[bin] = total - next[bin];
		}
		for (size_t i = 0; i < count; i++)
			spare[next[digit_of(pairs[i], digit)]++] = pairs[i];
		uint64_t *sorted = spare;
		spare = pairs;
		pairs = sorted;
	}
	return pairs;
}

static bool is_in_order(const void *items, size_t count, size_t stride)
{
	for (size_t i = 1; i < count; i++)
		if (key_at(items, stride, i - 1) > key_at(items, stride, i))
			return false;
	return true;
}

static void order_by_insertion(const void *items, size_t count, size_t stride, uint32_t *order)
{
	for (uint32_t i = 0, at; i < count; i++) {
		uint64_t key = key_at(items, stride, i);
		for (at = i; at && key_at(items, stride, order[at - 1]) > key; at--)
			order[at] = order[at - 1];
		order[at] = i;
	}
}

// `pairs` has room for twice `count` words. `order` may be the same memory.
static void order_by_digits(const void *items, size_t count, size_t stride, uint64_t *pairs,
			    void *order)
{
	// Sorting by the keys' low halves is enough if all high halves are equal, or if each only
	// extends the sign of its low half. A kernel's addresses do the latter: its per-CPU symbols
	// lie near 0, and the rest near 2^64.
	uint64_t differing = 0, unextended = 0, first = key_at(items, stride, 0);
	for (uint32_t i = 0; i < count; i++) {
		uint64_t key = key_at(items, stride, i);
		differing |= key ^ first;
		unextended |= key ^ (uint64_t)(int32_t)key;
		pairs[i] = key << 32 | i;
	}
	uint64_t *sorted = sort_pairs(pairs, pairs + count, count);
	if (differing >> 32 && unextended) {
		for (size_t i = 0; i < count; i++) {
			uint32_t index = (uint32_t)sorted[i];
			pairs[i] = key_at(items, stride, index) >> 32 << 32 | index;
		}
		sorted = sort_pairs(pairs, pairs + count, count);
	}
	for (size_t i = 0; i < count; i++) {
		uint32_t index = (uint32_t)sorted[i];
		memcpy((char *)order + i * sizeof index, &index, sizeof index);
	}
}

uint32_t *sj_sorted_order(const void *items, size_t count, size_t stride)
{
	SJ_AUTO_FREE uint32_t *order = calloc(count + 1, sizeof *order);
	if (!order)
		return NULL;
	if (count < FEW || is_in_order(items, count, stride)) {
		order_by_insertion(items, count, stride, order);
		return SJ_TAKE(order);
	}
	SJ_AUTO_FREE uint64_t *pairs = reallocarray(NULL, count, 2 * sizeof *pairs);
	if (!pairs)
		return NULL;
	order_by_digits(items, count, stride, pairs, order);
	return SJ_TAKE(order);
}

uint32_t *sj_sorted_order_large(const void *items, size_t count, size_t stride)
{
	void *block = sj_large_alloc(count * 2 * sizeof(uint64_t));
	if (block && (count < FEW || is_in_order(items, count, stride)))
		order_by_insertion(items, count, stride, block);
	else if (block)
		order_by_digits(items, count, stride, block, block);
	return block;
}
