// Reports go to a descriptor, so that no thread of the library calls into Python.
#pragma once

#include <symjet.h>

// symjet_profile_write(), with `fd` in place of the report's `write` and `context`.
SYMJET_API enum symjet_result sjpy_report_write(const struct symjet_profile *profile,
						const struct symjet_report *report, int fd,
						struct symjet_report_info *info);
