#include "reports.h"

#include "base/result.h"

static enum symjet_result write_all(void *context, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t written = TEMP_FAILURE_RETRY(
			write(*(const int *)context, (const char *)bytes + done, size - done));
		if (written < 0)
			return sj_fail_errno(errno, "the report");
		done += (size_t)written;
	}
	return SYMJET_OK;
}

enum symjet_result sjpy_report_write(const struct symjet_profile *profile,
				     const struct symjet_report *report, int fd,
				     struct symjet_report_info *info)
{
	struct symjet_report to_fd = *report;
	to_fd.write = write_all;
	to_fd.context = &fd;
	return symjet_profile_write(profile, &to_fd, info);
}
