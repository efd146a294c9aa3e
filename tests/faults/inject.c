// Both would rename or inline the functions that are defined here.
#undef _FILE_OFFSET_BITS
#undef _FORTIFY_SOURCE

#include "inject.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
	READS = RESOURCE_COUNT,
	NOTHING
};

// Clear while the C library or a sanitizer sets a thread up: neither is under test.
static _Thread_local bool watched;

static atomic_int armed = NOTHING;
static atomic_long countdown, live_blocks;
static atomic_bool lasts, struck;
static void (*before_read)(void);

static void arm(int what, size_t point, bool lasting)
{
	watched = true;
	countdown = (long)point;
	lasts = lasting;
	struck = false;
	armed = what;
}

void inject_failure(enum resource resource, size_t point, bool lasting)
{
	arm((int)resource, point, lasting);
}

void inject_before_read(size_t point, void (*act)(void))
{
	before_read = act;
	arm(READS, point, false);
}

bool inject_has_struck(void)
{
	return struck;
}

void inject_stop(void)
{
	armed = NOTHING;
}

long inject_live_blocks(void)
{
	return live_blocks;
}

// The allocator is called before AddressSanitizer has mapped its shadow.
#define EARLY __attribute__((no_sanitize("address", "undefined")))

EARLY static bool strikes(int what, int error)
{
	if (!watched || armed != what)
		return false;
	long left = countdown--;
	if (left > 0 || (left < 0 && !lasts))
		return false;
	errno = error;
	struck = true;
	return true;
}

// ---- Memory ----

// NOLINTBEGIN(bugprone-reserved-identifier)
#define DECLARE_REAL(type, name, ...) \
	type __libc_##name(__VA_ARGS__); \
	__attribute__((weak)) type __interceptor_##name(__VA_ARGS__)
#define REAL(name) (__interceptor_##name ? __interceptor_##name : __libc_##name)

DECLARE_REAL(void *, malloc, size_t);
DECLARE_REAL(void *, calloc, size_t, size_t);
DECLARE_REAL(void *, realloc, void *, size_t);
DECLARE_REAL(void *, memalign, size_t, size_t);
DECLARE_REAL(void, free, void *);

EARLY static void *counted(void *block)
{
	if (watched && block)
		live_blocks++;
	return block;
}

EARLY void *malloc(size_t size)
{
	return strikes(MEMORY, ENOMEM) ? NULL : counted(REAL(malloc)(size));
}

EARLY void *calloc(size_t count, size_t size)
{
	return strikes(MEMORY, ENOMEM) ? NULL : counted(REAL(calloc)(count, size));
}

EARLY void *aligned_alloc(size_t alignment, size_t size)
{
	return strikes(MEMORY, ENOMEM) ? NULL : counted(REAL(memalign)(alignment, size));
}

EARLY void *realloc(void *block, size_t size)
{
	if (!block)
		return malloc(size);
	return strikes(MEMORY, ENOMEM) ? NULL : REAL(realloc)(block, size);
}

EARLY void free(void *block)
{
	if (watched && block)
		live_blocks--;
	REAL(free)(block);
}

// A sanitizer's versions of these three would bypass the ones above.
EARLY void *reallocarray(void *block, size_t count, size_t size)
{
	return __builtin_mul_overflow(count, size, &size) ? NULL : realloc(block, size);
}

EARLY char *strndup(const char *text, size_t most)
{
	size_t length = strnlen(text, most);
	char *copy = calloc(1, length + 1);
	return copy ? memcpy(copy, text, length) : NULL;
}

EARLY char *strdup(const char *text)
{
	return strndup(text, strlen(text));
}

// ---- Threads ----

#define NEXT(name) (__extension__(__typeof__(name) *) dlsym(RTLD_NEXT, #name))

__attribute__((weak)) __typeof__(pthread_create) __interceptor_pthread_create;

struct start {
	void *(*run)(void *);
	void *context;
};

static void *run_watched(void *copy)
{
	struct start start = *(struct start *)copy;
	free(copy);
	watched = true;
	void *result = start.run(start.context);
	watched = false;
	return result;
}

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
		   void *context)
{
	if (strikes(THREADS, EAGAIN))
		return EAGAIN;
	bool was_watched = watched;
	watched = false;
	struct start *start = malloc(sizeof *start);
	if (!start)
		abort();
	*start = (struct start){run, context};
	int error = (__interceptor_pthread_create
			     ? __interceptor_pthread_create
			     : NEXT(pthread_create))(thread, attributes, run_watched, start);
	watched = was_watched;
	return error;
}

// ---- Descriptors ----

static int open_with(int directory, const char *path, int flags, va_list rest)
{
	bool has_mode = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE;
	return strikes(DESCRIPTORS, EMFILE)
		       ? -1
		       : NEXT(openat64)(directory, path, flags, has_mode ? va_arg(rest, int) : 0);
}

int openat64(int directory, const char *path, int flags, ...)
{
	va_list rest;
	va_start(rest, flags);
	int fd = open_with(directory, path, flags, rest);
	va_end(rest);
	return fd;
}

int open64(const char *path, int flags, ...)
{
	va_list rest;
	va_start(rest, flags);
	int fd = open_with(AT_FDCWD, path, flags, rest);
	va_end(rest);
	return fd;
}

// What _FORTIFY_SOURCE calls when the flags are no constant.
int __open64_2(const char *path, int flags)
{
	return open64(path, flags);
}
// NOLINTEND(bugprone-reserved-identifier)

int mkostemp64(char *pattern, int flags)
{
	return strikes(DESCRIPTORS, EMFILE) ? -1 : NEXT(mkostemp64)(pattern, flags);
}

// openat2() has no wrapper.
EARLY long syscall(long number, ...)
{
	if (number == SYS_openat2 && strikes(DESCRIPTORS, EMFILE))
		return -1;
	long words[6];
	va_list rest;
	va_start(rest, number);
	for (size_t i = 0; i < 6; i++)
		words[i] = va_arg(rest, long);
	va_end(rest);
	return NEXT(syscall)(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}

// ---- Reads ----

ssize_t read(int fd, void *data, size_t size)
{
	if (strikes(READS, errno))
		before_read();
	return NEXT(read)(fd, data, size);
}

ssize_t pread64(int fd, void *data, size_t size, off64_t offset)
{
	if (strikes(READS, errno))
		before_read();
	return NEXT(pread64)(fd, data, size, offset);
}

ssize_t pread(int fd, void *data, size_t size, off_t offset)
{
	return pread64(fd, data, size, offset);
}

// Hundreds of collections would otherwise wait for the disk.
int fsync(int fd)
{
	(void)fd;
	return 0;
}
