#include "io/perf/file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>

#include "base/limits.h"
#include "io/file.h"

enum {
	PIPE_HEADER = 16,
	FILE_HEADER = 104,
	SECTION = 16,
	FEATURE_WORDS = 4
};

#define MAX_SECTION (256 * SJ_MIB)

bool symjet_may_be_recording(const void *bytes, size_t size)
{
	size = SJ_MIN(size, SYMJET_MAGIC_SIZE);
	return !size || !memcmp(bytes, "PERFILE2", size) || !memcmp(bytes, "2ELIFREP", size);
}

void sj_perf_file_deinit(struct sj_perf_file *file)
{
	sj_close_at(&file->own_fd);
	free(file->prefix.at);
	SJ_EACH (part, &file->parts)
		close(part->fd);
	free(file->parts.at);
}

enum symjet_result sj_perf_file_read(struct sj_perf_file *file, char *data, size_t size,
				     size_t *count)
{
	size = SJ_MIN(size, file->end - file->offset);
	*count = SJ_MIN(size, file->prefix.count - file->prefix_used);
	if (*count) {
		memcpy(data, file->prefix.at + file->prefix_used, *count);
		file->prefix_used += *count;
	}
	while (size && !*count) {
		ssize_t got = file->is_pipe ? read(file->fd, data, size)
					    : pread(file->fd, data, size, (off_t)file->offset);
		if (got >= 0)
			*count = size = (size_t)got;
		else if (errno == EAGAIN)
			poll(&(struct pollfd){.fd = file->fd, .events = POLLIN}, 1, -1);
		else if (errno != EINTR)
			return sj_fail_errno(errno, file->name);
	}
	file->offset += *count;
	return SYMJET_OK;
}

static enum symjet_result damaged(const struct sj_perf_file *file, const char *what,
				  uint64_t offset)
{
	return sj_fail(SYMJET_BAD_DATA, "%s: %s at offset %" PRIu64, file->name, what, offset);
}

// Copies a perf.data file that comes through a pipe to a temporary file. Its build-ids come after
// its records, and no address can be named safely without them.
static enum symjet_result spool(struct sj_perf_file *file, const char *header)
{
	char path[SJ_PATH_MAX];
	const char *directory = secure_getenv("TMPDIR");
	sj_path(path, "%s/symjet-XXXXXX", directory && *directory ? directory : "/tmp");
	if ((file->own_fd = mkostemp(path, O_CLOEXEC)) < 0 || unlink(path))
		return sj_fail_errno(errno, path);
	SJ_AUTO_FREE char *block = malloc(SJ_MIB);
	SJ_TRY_ALLOC(block);
	memcpy(block, header, PIPE_HEADER);
	for (size_t count = PIPE_HEADER; count;) {
		SJ_TRY(sj_write_all(file->own_fd, path, block, count));
		SJ_TRY(sj_perf_file_read(file, block, SJ_MIB, &count));
	}
	file->fd = file->own_fd;
	return SYMJET_OK;
}

static void read_by_offset(struct sj_perf_file *file)
{
	file->is_pipe = false;
	file->is_seekable = true;
	file->prefix_used = file->prefix.count;
}

struct section {
	uint64_t offset, size;
};

static struct section take_section(struct sj_cursor *cursor)
{
	struct section section = {.offset = sj_take_u64(cursor)};
	section.size = sj_take_u64(cursor);
	return section;
}

struct loading {
	struct sj_perf_file *file;
	struct sj_perf_meta *meta;
	uint64_t file_size;
};

static enum symjet_result load(const struct loading *loading, struct section section,
			       sj_bytes *buffer, struct sj_cursor *bytes)
{
	if (section.offset > loading->file_size ||
	    section.size > loading->file_size - section.offset)
		return damaged(loading->file, "cut short", loading->file_size);
	if (section.size > MAX_SECTION)
		return sj_fail(SYMJET_TOO_LARGE,
			       "%s: the table at offset %" PRIu64 " exceeds %zu MiB",
			       loading->file->name, section.offset, MAX_SECTION / SJ_MIB);
	SJ_TRY_ALLOC(sj_vec_reserve(buffer, section.size + 1));
	*bytes = sj_cursor_of(buffer->at, section.size, loading->meta->swap);
	return sj_read_at(loading->file->fd, loading->file->name, section.offset, buffer->at,
			  section.size);
}

static enum symjet_result read_event_types(const struct loading *loading, struct section table,
					   uint64_t entry_size)
{
	SJ_AUTO_FREE sj_bytes entries = {0};
	SJ_AUTO_FREE sj_bytes id_buffer = {0};
	struct sj_cursor all, ids;
	SJ_TRY(load(loading, table, &entries, &all));
	uint64_t id_bytes = 0;
	for (const char *entry; entry_size > SECTION && (entry = sj_take(&all, entry_size));) {
		struct sj_cursor attr = sj_cursor_of(entry, entry_size - SECTION, all.swap),
				 where = sj_cursor_of(attr.end, SECTION, all.swap);
		enum symjet_result result = sj_perf_add_event_type(loading->meta, &attr);
		struct section section = take_section(&where);
		if (result == SYMJET_BAD_DATA ||
		    (id_bytes += SJ_MIN(section.size, MAX_SECTION)) > MAX_SECTION)
			return damaged(loading->file, "damaged events", table.offset);
		SJ_TRY(result);
		SJ_TRY(load(loading, section, &id_buffer, &ids));
		SJ_TRY(sj_perf_add_event_ids(loading->meta, ids));
	}
	return loading->meta->event_types.count ? SYMJET_OK
						: damaged(loading->file, "no events", table.offset);
}

// Returns the first 64 bits of the bitmap of features, and counts all its set bits. The bitmap is
// an array of longs, of 4 or 8 bytes. Their size matters only in a big-endian file. There the bit
// for the host name, which every perf sets, shows which size it is.
static uint64_t first_features(struct sj_cursor bitmap, uint64_t *count)
{
	struct sj_cursor halves = bitmap;
	uint64_t first = sj_take_u64(&bitmap);
	*count = (uint64_t)__builtin_popcountll(first);
	for (int i = 1; i < FEATURE_WORDS; i++)
		*count += (uint64_t)__builtin_popcountll(sj_take_u64(&bitmap));
	uint64_t low = sj_take_u32(&halves);
	return first >> SJ_PERF_FEATURE_HOST_NAME & 1 || !(low >> SJ_PERF_FEATURE_HOST_NAME & 1)
		       ? first
		       : low | (uint64_t)sj_take_u32(&halves) << 32;
}

// cat joins recordings, but each has its own events, maps and offsets.
static void note_second_recording(struct sj_perf_file *file, uint64_t end)
{
	char next[SYMJET_MAGIC_SIZE];
	if (end > INT64_MAX || pread(file->fd, next, sizeof next, (off_t)end) != sizeof next ||
	    !symjet_may_be_recording(next, sizeof next))
		return;
	file->flaw = SJ_SECOND_RECORDING;
	file->flaw_offset = end;
}

static enum symjet_result read_features(const struct loading *loading, uint64_t features,
					uint64_t count)
{
	SJ_AUTO_FREE sj_bytes table_buffer = {0};
	SJ_AUTO_FREE sj_bytes buffer = {0};
	struct sj_cursor table, bytes;
	SJ_TRY(load(loading, (struct section){loading->file->end, count * SECTION}, &table_buffer,
		    &table));
	uint64_t end = loading->file->end + count * SECTION;
	for (struct sj_cursor all = table; sj_cursor_left(&all);) {
		struct section section = take_section(&all);
		end = SJ_MAX(end, section.offset + section.size);
	}
	note_second_recording(loading->file, end);
	for (unsigned feature = 0; feature < 64; feature++) {
		if (!(features >> feature & 1))
			continue;
		struct section section = take_section(&table);
		bool wanted = (feature >= SJ_PERF_FEATURE_BUILD_IDS &&
			       feature <= SJ_PERF_FEATURE_TYPE_NAMES) ||
			      feature == SJ_PERF_FEATURE_CLOCK_DATA;
		SJ_TRY(load(loading,
			    wanted ? section : (struct section){section.offset + section.size, 0},
			    &buffer, &bytes));
		SJ_TRY(sj_perf_add_feature(loading->meta, feature, bytes));
	}
	return SYMJET_OK;
}

static enum symjet_result read_file_header(struct sj_perf_file *file, struct sj_perf_meta *meta)
{
	struct stat status;
	char bytes[FILE_HEADER];
	if (fstat(file->fd, &status))
		return sj_fail_errno(errno, file->name);
	SJ_TRY(sj_read_at(file->fd, file->name, 0, bytes, sizeof bytes));
	meta->written = sj_written_at(&status);
	struct loading loading = {file, meta, (uint64_t)status.st_size};
	struct sj_cursor header =
		sj_cursor_of(bytes + PIPE_HEADER, FILE_HEADER - PIPE_HEADER, meta->swap);
	uint64_t entry_size = sj_take_u64(&header), count;
	struct section types = take_section(&header), records = take_section(&header);
	take_section(&header); // names of tracepoints, long unused
	uint64_t features = first_features(header, &count);
	meta->has_parts = features >> SJ_PERF_FEATURE_DIRECTORY & 1;
	SJ_TRY(read_event_types(&loading, types, entry_size));
	if (records.offset > loading.file_size)
		return damaged(file, "cut short", loading.file_size);

	read_by_offset(file);
	file->offset = file->start = records.offset;
	file->flaw_offset = loading.file_size;
	if (!records.size) {
		file->flaw = "perf record was killed, or is still running; the records end";
		return SYMJET_OK;
	}
	file->stamp = sj_file_stamp(&status);
	file->end = records.offset + SJ_MIN(records.size, UINT64_MAX - 1 - records.offset);
	enum symjet_result result = read_features(&loading, features, count);
	if (result != SYMJET_BAD_DATA)
		return result;
	file->flaw = file->end > loading.file_size
			     ? "cut short"
			     : "the tables after the records are cut or damaged,";
	file->flaw_offset = SJ_MIN(file->end, loading.file_size);
	return SYMJET_OK;
}

enum symjet_result sj_perf_file_init(struct sj_perf_file *file, const char *name, int fd,
				     const void *prefix, size_t prefix_size,
				     struct sj_perf_meta *meta)
{
	*file = (struct sj_perf_file){
		.name = name, .fd = fd, .own_fd = -1, .is_pipe = true, .end = UINT64_MAX};
	SJ_TRY_ALLOC(sj_bytes_append(&file->prefix, prefix, prefix_size));
	bool is_whole_file = lseek(fd, 0, SEEK_CUR) == (off_t)prefix_size;
	struct stat status;
	if (!fstat(fd, &status)) {
		meta->written = sj_written_at(&status);
		file->is_seekable = is_whole_file && S_ISREG(status.st_mode);
	}
	char header[PIPE_HEADER] = {0};
	for (size_t count = 1; count && file->offset < sizeof header;)
		SJ_TRY(sj_perf_file_read(file, header + file->offset, sizeof header - file->offset,
					 &count));
	if (!symjet_may_be_recording(header, file->offset))
		return sj_fail(SYMJET_BAD_DATA, "%s: not a perf.data recording", name);
	if (file->offset < sizeof header)
		return damaged(file, "cut short", file->offset);
	meta->swap = (*header == '2') != SJ_HOST_IS_BIG;
	struct sj_cursor cursor =
		sj_cursor_of(header + SYMJET_MAGIC_SIZE, sizeof(uint64_t), meta->swap);
	uint64_t size = sj_take_u64(&cursor);
	file->start = PIPE_HEADER;
	if (file->is_seekable)
		read_by_offset(file);
	if (size == PIPE_HEADER)
		return SYMJET_OK;
	if (size < FILE_HEADER)
		return damaged(file, "a header of no known size", SYMJET_MAGIC_SIZE);
	if (!is_whole_file)
		SJ_TRY(spool(file, header));
	return read_file_header(file, meta);
}
