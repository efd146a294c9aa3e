// Growable arrays. A zeroed one is empty; free(vec.at) ends it.
#pragma once

#include "base/result.h"

#define SJ_VEC(type) \
	struct { \
		type *at; /* NOLINT(bugprone-macro-parentheses) */ \
		size_t count, capacity; \
	}

// `at` is first, so a vec can be guarded like a pointer.
#define SJ_AUTO_VEC(type) SJ_AUTO_FREE SJ_VEC(type)

// Makes room for `extra` more items, and `at` non-null. False when memory runs out.
#define sj_vec_reserve(vec, extra) \
	(((vec)->at && (vec)->capacity - (vec)->count >= (extra)) || \
	 sj_vec_grow(&(vec)->at, &(vec)->capacity, (vec)->count, extra, sizeof *(vec)->at))

#define sj_vec_push(vec, ...) \
	(sj_vec_reserve(vec, 1) && ((vec)->at[(vec)->count++] = (__VA_ARGS__), true))

#define sj_vec_sort(vec, compare) \
	((vec)->count ? qsort((vec)->at, (vec)->count, sizeof *(vec)->at, compare) : (void)0)

// NOLINTBEGIN(bugprone-macro-parentheses)
#define SJ_EACH(item, vec) \
	for (__typeof__(*(vec)->at) *item = (vec)->at; item && item < (vec)->at + (vec)->count; \
	     item++)

// Of `count` items that ascend by a field: the last whose field is at most `key`, else the first.
#define SJ_FLOOR(items, count, field, key) \
	__extension__({ \
		__typeof__(*(items)) *sj_item = (items); \
		for (size_t sj_left = (count); sj_left > 1; sj_left -= sj_left / 2) \
			if (sj_item[sj_left / 2].field <= (key)) \
				sj_item += sj_left / 2; \
		sj_item; \
	})

// The same, as the number of such items.
#define SJ_RANK(items, count, field, key) \
	((count) && (items)->field <= (key) \
		 ? (size_t)(SJ_FLOOR(items, count, field, key) - (items)) + 1 \
		 : 0)
// NOLINTEND(bugprone-macro-parentheses)

bool sj_vec_grow(void *at, size_t *capacity, size_t count, size_t extra, size_t item_size);

// Zeroed memory in cache lines of its own, or NULL. Use it also for tables that are read before
// they are written. A fresh page from calloc would fault on the read and again on the write, and
// the second fault interrupts every other thread.
void *sj_zeroed_lines(size_t size);

typedef SJ_VEC(char) sj_bytes;

bool sj_bytes_append(sj_bytes *bytes, const void *data, size_t size);
