// Sorting by a 64-bit key in linear time.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Returns the stable ascending order of `count` items, fewer than 2^32, that lie
// `stride` bytes apart and begin with a uint64_t key. The caller frees it.
// NULL when memory runs out.
uint32_t *sj_sorted_order(const void *items, size_t count, size_t stride);

// The same, in the block from sj_large_alloc() in which it was sorted. That is four times its size.
uint32_t *sj_sorted_order_large(const void *items, size_t count, size_t stride);
