#include "check.h"

#include <lzma.h>
#include <stdarg.h>
#include <stdio.h>
#include <zlib.h>
#include <zstd.h>

static char trying[256], *scratch;

void now_trying(const char *format, ...)
{
	va_list args;
	va_start(args, format);
	vsnprintf(trying, sizeof trying, format, args);
	va_end(args);
}

void check_failed(const char *file, int line, const char *what, const char *seen)
{
	fflush(stdout);
	fprintf(stderr, "%s:%d: %s: failed: %s\nseen: %s\n", file, line, trying, what, seen);
	_exit(1);
}

void scratch_enter(void)
{
	scratch = temp_dir_create();
	CHECK(!chdir(scratch) && !setenv("HOME", scratch, 1));
}

void scratch_leave(void)
{
	CHECK(!chdir("/"));
	temp_dir_destroy(scratch);
}

void put_text(const char *path, const char *text)
{
	file_write(path, "w", text, strlen(text));
}

void put_blob(const char *path, struct blob blob)
{
	file_write(path, "w", blob.bytes, blob.size);
	free(blob.bytes);
}

static size_t pack_gzip(struct blob from, struct blob to)
{
	z_stream stream = {.next_in = from.bytes,
			   .avail_in = (uInt)from.size,
			   .next_out = to.bytes,
			   .avail_out = (uInt)to.size};
	CHECK(deflateInit2(&stream, 1, Z_DEFLATED, 16 + MAX_WBITS, 8, Z_DEFAULT_STRATEGY) == Z_OK);
	CHECK(deflate(&stream, Z_FINISH) == Z_STREAM_END && deflateEnd(&stream) == Z_OK);
	return stream.total_out;
}

struct blob pack(enum packing packing, struct blob blob, size_t zeros)
{
	struct blob packed = {0};
	size_t size = 0;
	blob_append(&blob, NULL, zeros);
	blob_append(&packed, NULL, blob.size + 1024);
	if (packing == GZIP)
		size = pack_gzip(blob, packed);
	else if (packing == XZ)
		CHECK(lzma_easy_buffer_encode(0, LZMA_CHECK_CRC32, NULL, blob.bytes, blob.size,
					      packed.bytes, &size, packed.size) == LZMA_OK);
	else
		size = ZSTD_compress(packed.bytes, packed.size, blob.bytes, blob.size, 1);
	CHECK(size <= packed.size);
	packed.size = size;
	free(blob.bytes);
	return packed;
}

struct symjet_event map_event(uint32_t pid, uint64_t page, const char *path)
{
	return (struct symjet_event){.kind = SYMJET_EVENT_MAP,
				     .pid = pid,
				     .start = BASE + page * TEXT_SIZE,
				     .length = TEXT_SIZE,
				     .pgoff = TEXT_OFFSET,
				     .path = path};
}

enum symjet_result name_frame(struct symjet_engine *engine, struct symjet_frame frame, char *name)
{
	snprintf(name, NAME_SIZE, "(%s)", symjet_status_name(symjet_frame_status(&frame)));
	return symjet_frame_status(&frame) ? SYMJET_OK
					   : symjet_frame_name(engine, &frame, name, NAME_SIZE);
}

enum symjet_result name_addr(struct symjet_engine *engine, uint32_t pid, uint64_t time,
			     uint64_t runtime_addr, char *name)
{
	struct symjet_frame frame;
	struct symjet_batch batch = {sizeof batch, 1, &runtime_addr, .pid = pid, .time = time};
	SJ_TRY(symjet_resolve(engine, &batch, &frame));
	return name_frame(engine, frame, name);
}

int pipe_of(const struct blob *bytes)
{
	int ends[2];
	CHECK(!pipe(ends) && write(ends[1], bytes->bytes, bytes->size) == (ssize_t)bytes->size);
	close(ends[1]);
	return ends[0];
}
