// Failing with a message, and cleaning up on the way out.
#pragma once

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "symjet.h"

#define SJ_MESSAGE_MAX 1024
#define SJ_PROBLEM_MAX 256 // a message that is kept, to explain misses
#define SJ_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define SJ_MIN(a, b) ((a) < (b) ? (a) : (b))
#define SJ_MAX(a, b) ((a) > (b) ? (a) : (b))
#define SJ_ORDER(a, b) (((a) > (b)) - ((a) < (b)))
#define SJ_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define SJ_PRINTF(at) __attribute__((format(printf, at, (at) + 1)))
#define SJ_CONTAINER(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

// Sets this thread's message. Arguments may include symjet_last_error().
SJ_PRINTF(1) void sj_set_error(const char *format, ...);
void sj_set_errno(int error, const char *subject);

#define sj_fail(result, ...) (sj_set_error(__VA_ARGS__), (result))
#define sj_no_memory() sj_fail(SYMJET_NO_MEMORY, "out of memory")

// Fails with "SUBJECT: what `error` means".
static inline enum symjet_result sj_fail_errno(int error, const char *subject)
{
	sj_set_errno(error, subject);
	if (error == ENOMEM)
		return SYMJET_NO_MEMORY;
	if (error == EMFILE || error == ENFILE || error == EAGAIN)
		return SYMJET_NO_RESOURCES;
	return error == ENOENT || error == ENOTDIR || error == ESRCH ? SYMJET_NOT_FOUND
								     : SYMJET_IO_ERROR;
}

// Whether memory, descriptors or threads ran out. Such a passing fault says nothing about the file
// in hand.
static inline bool sj_is_passing(enum symjet_result result)
{
	return result == SYMJET_NO_MEMORY || result == SYMJET_NO_RESOURCES;
}

// Copies a caller's size-prefixed struct into ours: fields that it lacks are
// zero, and nonzero fields that we lack are refused.
enum symjet_result sj_copy_in(void *ours, size_t our_size, const void *theirs);

// Fills as much of a caller's size-prefixed struct as both sides know.
enum symjet_result sj_copy_out(void *theirs, const void *ours, size_t our_size);

#define SJ_TRY(call) \
	do { \
		enum symjet_result sj_tried = (call); \
		if (sj_tried != SYMJET_OK) \
			return sj_tried; \
	} while (0)

// For calls that return false or NULL only when memory runs out.
#define SJ_TRY_ALLOC(call) \
	do { \
		if (!(call)) \
			return sj_no_memory(); \
	} while (0)

// Calls `deinit(&variable)` when the variable leaves scope.
#define SJ_AUTO(deinit) __attribute__((cleanup(deinit)))
#define SJ_AUTO_FREE SJ_AUTO(sj_free_at)
#define SJ_AUTO_CLOSE SJ_AUTO(sj_close_at)

// Moves a pointer out of its guarded variable.
#define SJ_TAKE(variable) \
	__extension__({ \
		__typeof__(variable) sj_taken = (variable); \
		(variable) = NULL; \
		sj_taken; \
	})

static inline void sj_free_at(void *pointer)
{
	free(*(void **)pointer);
}

static inline void sj_close_at(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}
