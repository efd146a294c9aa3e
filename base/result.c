#include "base/result.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char message[SJ_MESSAGE_MAX];

const char *symjet_last_error(void)
{
	return message;
}

void sj_set_error(const char *format, ...)
{
	char text[SJ_MESSAGE_MAX];
	va_list args;
	va_start(args, format);
	vsnprintf(text, sizeof text, format, args);
	va_end(args);
	memcpy(message, text, strlen(text) + 1);
}

void sj_set_errno(int error, const char *subject)
{
	char text[128];
	sj_set_error("%.800s: %s", subject, strerror_r(error, text, sizeof text));
}

static enum symjet_result size_of(const void *theirs, size_t *size)
{
	*size = theirs ? *(const size_t *)theirs : 0;
	if (*size < sizeof(size_t) || *size > 4096)
		return sj_fail(SYMJET_INVALID, "a struct's `size` field must hold its sizeof");
	return SYMJET_OK;
}

enum symjet_result sj_copy_in(void *ours, size_t our_size, const void *theirs)
{
	size_t size;
	SJ_TRY(size_of(theirs, &size));
	for (size_t i = our_size; i < size; i++)
		if (((const char *)theirs)[i])
			return sj_fail(SYMJET_INVALID,
				       "a struct sets a field that this symjet lacks");
	memset(ours, 0, our_size);
	memcpy(ours, theirs, SJ_MIN(size, our_size));
	return SYMJET_OK;
}

enum symjet_result sj_copy_out(void *theirs, const void *ours, size_t our_size)
{
	size_t size;
	SJ_TRY(size_of(theirs, &size));
	memset(theirs, 0, size);
	memcpy(theirs, ours, SJ_MIN(size, our_size));
	*(size_t *)theirs = size;
	return SYMJET_OK;
}
