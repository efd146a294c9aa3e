#include "io/linux/clocks.h"

#include <linux/perf_event.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "base/result.h"

// No call reads perf's clock. But a counter that watches this thread's maps is told of the
// mapping of its own buffer, in a record that ends with the time.
static bool measure_lead(int64_t *lead)
{
	struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
				       .size = sizeof attr,
				       .config = PERF_COUNT_SW_DUMMY,
				       .sample_type = PERF_SAMPLE_TIME,
				       .sample_id_all = 1,
				       .mmap_data = 1,
				       .exclude_kernel = 1,
				       .exclude_hv = 1};
	SJ_AUTO_CLOSE int fd =
		(int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
	size_t page = (size_t)sysconf(_SC_PAGESIZE);
	char *buffer = fd < 0 ? MAP_FAILED : mmap(NULL, 2 * page, PROT_READ, MAP_SHARED, fd, 0);
	uint64_t now = sj_clock_now(CLOCK_MONOTONIC), time = 0;
	if (buffer == MAP_FAILED)
		return false;
	const struct perf_event_header *record = (const void *)(buffer + page);
	if (record->size >= sizeof *record + sizeof time && record->size <= page)
		memcpy(&time, buffer + page + record->size - sizeof time, sizeof time);
	munmap(buffer, 2 * page);
	*lead = (int64_t)(time - now);
	return time != 0;
}

bool sj_perf_clock_lead(int64_t *lead)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; // guards the rest
	static uint64_t valid_until;
	static int64_t known_lead;
	uint64_t now = sj_clock_now(CLOCK_BOOTTIME);
	pthread_mutex_lock(&lock);
	bool is_known = now < valid_until;
	*lead = known_lead;
	pthread_mutex_unlock(&lock);
	if (is_known || !measure_lead(lead))
		return is_known;
	pthread_mutex_lock(&lock);
	valid_until = now + 60 * SJ_SECOND;
	known_lead = *lead;
	pthread_mutex_unlock(&lock);
	return true;
}
