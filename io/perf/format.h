// The numbers of the perf.data format. They are spelled out here because they
// must not depend on the kernel headers of the machine that builds symjet.
#pragma once

#include "io/cursor.h"

enum sj_perf_type {
	SJ_PERF_MMAP = 1,
	SJ_PERF_LOST = 2,
	SJ_PERF_COMM = 3,
	SJ_PERF_EXIT = 4,
	SJ_PERF_THROTTLE = 5,
	SJ_PERF_FORK = 7,
	SJ_PERF_COUNT = 8,
	SJ_PERF_SAMPLE = 9,
	SJ_PERF_MMAP2 = 10,
	SJ_PERF_AUX = 11,
	SJ_PERF_LOST_SAMPLES = 13,
	SJ_PERF_SWITCH = 14,
	SJ_PERF_SWITCH_CPU_WIDE = 15,
	SJ_PERF_NAMESPACES = 16,
	SJ_PERF_KSYMBOL = 17,
	SJ_PERF_DEFERRED = 22, // the kernel's last
	SJ_PERF_ATTR = 64,
	SJ_PERF_TRACING_DATA = 66,
	SJ_PERF_BUILD_ID = 67,
	SJ_PERF_FINISHED_ROUND = 68,
	SJ_PERF_AUXTRACE_INFO = 70,
	SJ_PERF_AUXTRACE = 71,
	SJ_PERF_THREAD_MAP = 73,
	SJ_PERF_STAT = 76,
	SJ_PERF_EVENT_UPDATE = 78,
	SJ_PERF_FEATURE = 80,
	SJ_PERF_COMPRESSED = 81,
	SJ_PERF_COMPRESSED2 = 83,
};

enum sj_perf_misc {
	SJ_PERF_MODE = 7,
	SJ_PERF_MODE_KERNEL = 1,
	SJ_PERF_MODE_USER = 2,
	SJ_PERF_MODE_HYPERVISOR = 3,
	// MMAP: not executable. COMM: from exec. FORK: made up for a running process.
	SJ_PERF_MISC_VARIANT = 1 << 13,
	SJ_PERF_MISC_HAS_BUILD_ID = 1 << 14,
	SJ_PERF_MISC_EXACT_IP = 1 << 14, // on a sample
	SJ_PERF_MISC_HAS_ID_LENGTH = 1 << 15,
	SJ_PERF_MISC_FILTERED = 1 << 15, // on LOST_SAMPLES
};

// Fields of a sample, in the order in which they are stored, but for the first.
enum sj_perf_field {
	SJ_PERF_IDENTIFIER = 1 << 16,
	SJ_PERF_IP = 1 << 0,
	SJ_PERF_TID = 1 << 1,
	SJ_PERF_TIME = 1 << 2,
	SJ_PERF_ADDR = 1 << 3,
	SJ_PERF_ID = 1 << 6,
	SJ_PERF_STREAM_ID = 1 << 9,
	SJ_PERF_CPU = 1 << 7,
	SJ_PERF_PERIOD = 1 << 8,
	SJ_PERF_READ = 1 << 4,
	SJ_PERF_CALLCHAIN = 1 << 5,
	SJ_PERF_RAW = 1 << 10,
	SJ_PERF_BRANCH_STACK = 1 << 11,
	SJ_PERF_REGS_USER = 1 << 12,
	SJ_PERF_STACK_USER = 1 << 13,
	// These follow in another order, and are not read.
	SJ_PERF_WEIGHT = 1 << 14,
	SJ_PERF_DATA_SOURCE = 1 << 15,
	SJ_PERF_TRANSACTION = 1 << 17,
	SJ_PERF_REGS_INTERRUPT = 1 << 18,
	SJ_PERF_PHYSICAL_ADDR = 1 << 19,
	SJ_PERF_AUX_DATA = 1 << 20,
	SJ_PERF_CGROUP = 1 << 21,
	SJ_PERF_PAGE_SIZES = 3 << 22,
	SJ_PERF_WEIGHTS = 1 << 24,
	SJ_PERF_KNOWN_FIELDS = (1 << 25) - 1,
};

enum sj_perf_read_format {
	SJ_PERF_READ_TIMES = 3, // enabled and running
	SJ_PERF_READ_ID = 1 << 2,
	SJ_PERF_READ_GROUP = 1 << 3,
	SJ_PERF_READ_LOST = 1 << 4,
};

enum sj_perf_branch_format {
	SJ_PERF_BRANCH_CALL_STACK = 1 << 11,
	SJ_PERF_BRANCH_INDEX = 1 << 17,
	SJ_PERF_BRANCH_COUNTERS = 1 << 19,
};

// Entries of a call chain that switch its mode.
#define SJ_PERF_CONTEXT_FIRST ((uint64_t)-4095)
#define SJ_PERF_CONTEXT_DEFERRED ((uint64_t)-640) // a cookie follows, and nothing more
#define SJ_PERF_CONTEXT_USER ((uint64_t)-512)
#define SJ_PERF_CONTEXT_KERNEL ((uint64_t)-128)

enum sj_perf_feature {
	SJ_PERF_FEATURE_BUILD_IDS = 2,
	SJ_PERF_FEATURE_HOST_NAME = 3,
	SJ_PERF_FEATURE_RELEASE = 4,
	SJ_PERF_FEATURE_VERSION = 5,
	SJ_PERF_FEATURE_ARCH = 6,
	SJ_PERF_FEATURE_COMMAND = 11,
	SJ_PERF_FEATURE_TYPE_NAMES = 12,
	SJ_PERF_FEATURE_DIRECTORY = 24,
	SJ_PERF_FEATURE_CLOCK_DATA = 29,
};

#define SJ_PERF_RECORD_HEADER 8

struct sj_perf_record {
	uint32_t type;
	uint16_t misc, size;
	struct sj_cursor body;
};

// The header's 8 bytes must be there. The body is only as sound as `size`.
static inline struct sj_perf_record sj_perf_record_at(const char *bytes, bool swap)
{
	struct sj_perf_record record = {.body = sj_cursor_of(bytes, SJ_PERF_RECORD_HEADER, swap)};
	record.type = sj_take_u32(&record.body);
	record.misc = sj_take_u16(&record.body);
	record.size = sj_take_u16(&record.body);
	if (record.size > SJ_PERF_RECORD_HEADER)
		record.body.end = bytes + record.size;
	return record;
}

static inline void sj_perf_set_size(char *record, size_t size, bool swap)
{
	uint16_t field = swap ? __builtin_bswap16((uint16_t)size) : (uint16_t)size;
	memcpy(record + SJ_PERF_RECORD_HEADER - sizeof field, &field, sizeof field);
}
