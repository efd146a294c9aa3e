// Memory for arrays that may take megabytes, and are written once from end to end.
//
// Faulting in small pages takes longer than making a symbol table in them. So a large block is a
// mapping of its own, in huge pages where Linux has some to give, and the host's heap gets no
// advice. A small block comes from malloc. Neither may be passed to free().
#pragma once

#include "base/result.h"

// AddressSanitizer sees neither overruns nor leaks in a mapping, so with it only blocks of
// hundreds of megabytes are mapped.
#if defined(__SANITIZE_ADDRESS__)
#define SJ_HAS_ASAN 1
#elif defined(__has_feature)
#define SJ_HAS_ASAN __has_feature(address_sanitizer)
#else
#define SJ_HAS_ASAN 0
#endif

// Aligned as by malloc, and not zeroed. NULL when memory runs out.
void *sj_large_alloc(size_t size);

// The same for a block that is kept long. The unused end of its last huge page is unmapped, so that
// Linux can take it back when memory runs short. That end is at most half the block's size.
void *sj_large_alloc_lasting(size_t size);

// Accepts NULL.
void sj_large_free(void *block);

// The bytes mapped for all large blocks in the process. malloc's statistics leave them out.
size_t sj_large_mapped_bytes(void);

#define SJ_AUTO_LARGE SJ_AUTO(sj_large_free_at)

static inline void sj_large_free_at(void *pointer)
{
	sj_large_free(*(void **)pointer);
}

// As SJ_VEC, but freed with sj_large_free(vec.at). The field `capacity` is named `room` here, so
// that calling sj_vec_push() by mistake does not compile.
#define SJ_LARGE_VEC(type) \
	struct { \
		type *at; /* NOLINT(bugprone-macro-parentheses) */ \
		size_t count, room; \
	}

#define sj_large_reserve(vec, extra) \
	(((vec)->at && (vec)->room - (vec)->count >= (extra)) || \
	 sj_large_grow(&(vec)->at, &(vec)->room, (vec)->count, extra, sizeof *(vec)->at))

#define sj_large_push(vec, ...) \
	(sj_large_reserve(vec, 1) && ((vec)->at[(vec)->count++] = (__VA_ARGS__), true))

bool sj_large_grow(void *at, size_t *room, size_t count, size_t extra, size_t item_size);
