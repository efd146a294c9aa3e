/* SPDX-License-Identifier: MIT */
/* What calls return. */
#ifndef SYMJET_H
#error "include <symjet.h>"
#endif

enum symjet_result {
	SYMJET_OK = 0,
	SYMJET_NO_MEMORY = 1,
	SYMJET_NO_RESOURCES = 2, /* descriptors or threads ran out: try again later */
	SYMJET_INVALID = 3,      /* the call's arguments are wrong */
	SYMJET_NOT_FOUND = 4,
	SYMJET_IO_ERROR = 5,
	SYMJET_BAD_DATA = 6,
	SYMJET_TOO_LARGE = 7, /* past a stated limit */
	SYMJET_STOPPED = 8,   /* for a callback to end a run */
};

/** Describes this thread's latest failure. Valid until its next symjet call. */
SYMJET_API const char *symjet_last_error(void);

/** The library's version, as "MAJOR.MINOR.PATCH". */
SYMJET_API const char *symjet_version(void);
