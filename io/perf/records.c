#include "io/perf/records.h"

#include <sys/sysmacros.h>

#include "base/arithmetic.h"
#include "base/result.h"

enum {
	ID_ROOM = 20,
	PROT_EXECUTE = 4,
	KSYMBOL_REMOVED = 1
};

bool sj_perf_is_change(uint32_t type)
{
	return type == SJ_PERF_MMAP || type == SJ_PERF_MMAP2 || type == SJ_PERF_COMM ||
	       type == SJ_PERF_FORK || type == SJ_PERF_EXIT || type == SJ_PERF_KSYMBOL;
}

// A hypervisor has no maps, but perf inject -B gives its mode to some of a process's.
static bool is_host_map(const struct sj_perf_change *change)
{
	return change->type == SJ_PERF_MMAP && change->mode <= SJ_PERF_MODE_HYPERVISOR;
}

bool sj_perf_is_kernel_map(const struct sj_perf_change *change)
{
	return is_host_map(change) &&
	       (change->mode == SJ_PERF_MODE_KERNEL || change->pid == SYMJET_KERNEL_PID);
}

bool sj_perf_is_user_map(const struct sj_perf_change *change)
{
	return is_host_map(change) && !sj_perf_is_kernel_map(change);
}

static struct sj_cursor word_from_end(struct sj_cursor body, int back)
{
	size_t distance = (size_t)back * 8, size = sj_cursor_left(&body);
	body.at += back && distance <= size ? size - distance : size;
	return body;
}

static const struct sj_perf_event_type *type_of(const struct sj_perf_meta *meta,
						struct sj_cursor body)
{
	static const struct sj_perf_event_type none;
	if (!meta->event_types.count)
		return &none;
	struct sj_cursor id = word_from_end(body, meta->event_types.at[0]->trailer_id);
	return sj_perf_event_type_by_id(meta, sj_take_u64(&id));
}

uint64_t sj_perf_change_time(const struct sj_perf_meta *meta, struct sj_perf_record record)
{
	struct sj_cursor time =
		word_from_end(record.body, type_of(meta, record.body)->trailer_time);
	return sj_take_u64(&time);
}

uint32_t sj_perf_trailer_tid(const struct sj_perf_meta *meta, struct sj_perf_record record)
{
	struct sj_cursor task = word_from_end(record.body, type_of(meta, record.body)->trailer_tid);
	sj_take_u32(&task); // the pid
	return sj_take_u32(&task);
}

static void take_file_identity(struct sj_perf_record *record, struct sj_perf_change *change)
{
	struct sj_cursor *body = &record->body;
	if (record->misc & SJ_PERF_MISC_HAS_BUILD_ID) {
		const char *bytes = sj_take(body, 4 + ID_ROOM); // its length, padding, the id
		change->build_id.length = bytes ? SJ_MIN((uint8_t)*bytes, ID_ROOM) : 0;
		if (bytes)
			memcpy(change->build_id.bytes, bytes + 4, change->build_id.length);
	} else {
		uint32_t major = sj_take_u32(body), minor = sj_take_u32(body);
		change->device = makedev(major, minor);
		change->inode = sj_take_u64(body);
		change->generation = sj_take_u64(body);
	}
	// The first kernels with this record left the protection out.
	uint32_t protection = sj_take_u32(body);
	change->variant |= protection && !(protection & PROT_EXECUTE);
	sj_take_u32(body);
}

bool sj_perf_change_parse(struct sj_perf_record record, struct sj_perf_change *change)
{
	struct sj_cursor *body = &record.body;
	*change = (struct sj_perf_change){
		.type = record.type == SJ_PERF_MMAP2 ? SJ_PERF_MMAP : record.type,
		.mode = record.misc & SJ_PERF_MODE,
		.variant = record.misc & SJ_PERF_MISC_VARIANT,
		.name = "",
	};
	if (record.type == SJ_PERF_FORK || record.type == SJ_PERF_EXIT) {
		change->pid = sj_take_u32(body);
		change->parent_pid = sj_take_u32(body);
		change->tid = sj_take_u32(body);
		change->parent_tid = sj_take_u32(body);
		return !body->overrun;
	}
	if (record.type == SJ_PERF_KSYMBOL) {
		change->start = sj_take_u64(body);
		change->length = sj_take_u32(body);
		sj_take_u16(body); // its kind
		change->variant = sj_take_u16(body) & KSYMBOL_REMOVED;
	} else {
		change->pid = sj_take_u32(body);
		change->tid = sj_take_u32(body);
	}
	if (change->type == SJ_PERF_MMAP) {
		change->start = sj_take_u64(body);
		change->length = sj_take_u64(body);
		change->pgoff = sj_take_u64(body);
	}
	if (record.type == SJ_PERF_MMAP2)
		take_file_identity(&record, change);
	if (change->length && sj_range_wraps(change->start, change->length))
		change->length = UINT64_MAX - change->start + 1;
	change->name = sj_take_string(body);
	return !body->overrun;
}
