// Sorting by a 64-bit key in linear time.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Returns the stable ascending order of `count` items, fewer than 2^32, that lie
// `stride` bytes apart and begin with a uint64_t key. The caller frees it.
// NULL when memory runs out.
uint32_t *sj_sorted_order(const void *items, size_t count, size_t stride);

// The same, but the caller frees the order with sj_large_free(). Its block also served for sorting,
// and so is four times the size that the order needs.
uint32_t *sj_sorted_order_large(const void *items, size_t count, size_t stride);
