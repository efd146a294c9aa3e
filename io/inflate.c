#include "io/inflate.h"

#include <lzma.h>
#include <string.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "base/limits.h"
#include "io/file.h"

typedef enum symjet_result inflate_fn(const void *data, size_t size, sj_bytes *out);

static enum symjet_result make_room(sj_bytes *out)
{
	if (out->count > SJ_MAX_INFLATED)
		return sj_fail(SYMJET_TOO_LARGE, "inflates to more than %zu MiB",
			       SJ_MAX_INFLATED / SJ_MIB);
	SJ_TRY_ALLOC(sj_vec_reserve(out, 64 * SJ_KIB));
	return SYMJET_OK;
}

// Steps are short, so that the limit is checked before much more is touched.
static size_t room(const sj_bytes *out)
{
	return SJ_MIN(out->capacity - out->count, SJ_MIB);
}

static enum symjet_result damaged(bool out_of_memory, const char *format)
{
	return out_of_memory ? sj_no_memory()
			     : sj_fail(SYMJET_BAD_DATA, "damaged or cut %s data", format);
}

static enum symjet_result inflate_gzip(const void *data, size_t size, sj_bytes *out)
{
	SJ_AUTO(inflateEnd) z_stream stream = {.next_in = data, .avail_in = (uInt)size};
	int state = inflateInit2(&stream, 16 + MAX_WBITS);
	while (state == Z_OK) {
		SJ_TRY(make_room(out));
		stream.next_out = (Bytef *)out->at + out->count;
		stream.avail_out = (uInt)room(out);
		state = inflate(&stream, Z_NO_FLUSH);
		out->count = stream.total_out;
	}
	return state == Z_STREAM_END ? SYMJET_OK : damaged(state == Z_MEM_ERROR, "gzip");
}

static enum symjet_result inflate_xz(const void *data, size_t size, sj_bytes *out)
{
	SJ_AUTO(lzma_end) lzma_stream stream = {.next_in = data, .avail_in = size};
	lzma_ret state = lzma_stream_decoder(&stream, SJ_MAX_INFLATED / 2, 0);
	while (state == LZMA_OK) {
		SJ_TRY(make_room(out));
		stream.next_out = (uint8_t *)out->at + out->count;
		stream.avail_out = room(out);
		state = lzma_code(&stream, LZMA_FINISH);
		out->count = stream.total_out;
	}
	if (state == LZMA_MEMLIMIT_ERROR)
		return sj_fail(SYMJET_TOO_LARGE, "its xz dictionary needs more than %zu MiB",
			       SJ_MAX_INFLATED / 2 / SJ_MIB);
	return state == LZMA_STREAM_END ? SYMJET_OK : damaged(state == LZMA_MEM_ERROR, "xz");
}

static void free_zstd(ZSTD_DCtx **stream)
{
	ZSTD_freeDCtx(*stream);
}

static enum symjet_result inflate_zstd(const void *data, size_t size, sj_bytes *out)
{
	SJ_AUTO(free_zstd) ZSTD_DCtx *stream = ZSTD_createDCtx();
	SJ_TRY_ALLOC(stream);
	ZSTD_inBuffer input = {data, size, 0};
	for (;;) {
		SJ_TRY(make_room(out));
		ZSTD_outBuffer output = {out->at + out->count, room(out), 0};
		size_t state = ZSTD_decompressStream(stream, &output, &input);
		out->count += output.pos;
		if (!state && input.pos == size)
			return SYMJET_OK;
		if (ZSTD_isError(state) || (input.pos == size && output.pos < output.size))
			return damaged(ZSTD_getErrorCode(state) == ZSTD_error_memory_allocation,
				       "zstd");
	}
}

static inflate_fn *inflater(const void *magic)
{
	if (!memcmp(magic, "\x1f\x8b", 2))
		return inflate_gzip;
	if (!memcmp(magic, "\3757zX", 4))
		return inflate_xz;
	return memcmp(magic, "\x28\xb5\x2f\xfd", 4) ? NULL : inflate_zstd;
}

bool sj_is_compressed(const void *magic)
{
	return inflater(magic) != NULL;
}

enum symjet_result sj_inflate(const void *data, size_t size, sj_bytes *out)
{
	inflate_fn *chosen = size < SJ_COMPRESSION_MAGIC ? NULL : inflater(data);
	return chosen ? chosen(data, size, out) : damaged(false, "compressed");
}

enum symjet_result sj_inflate_exactly(enum sj_compression method, const void *data, size_t size,
				      void *out, size_t out_size)
{
	if (method == SJ_ZSTD) {
		size_t made = ZSTD_decompress(out, out_size, data, size);
		return made == out_size
			       ? SYMJET_OK
			       : damaged(ZSTD_getErrorCode(made) == ZSTD_error_memory_allocation,
					 "zstd");
	}
	uLongf made = out_size;
	int state = uncompress(out, &made, data, size);
	return state == Z_OK && made == out_size ? SYMJET_OK
						 : damaged(state == Z_MEM_ERROR, "zlib");
}

uint32_t sj_crc(uint32_t crc, const void *data, size_t size)
{
	return size ? (uint32_t)crc32_z(crc, data, size) : crc;
}

enum symjet_result sj_file_crc(int fd, const char *name, uint64_t size, uint32_t *crc)
{
	const size_t step = 256 * SJ_KIB;
	SJ_AUTO_FREE Bytef *block = malloc(step);
	SJ_TRY_ALLOC(block);
	*crc = 0;
	for (uint64_t offset = 0; offset < size; offset += step) {
		size_t length = SJ_MIN(step, size - offset);
		SJ_TRY(sj_read_at(fd, name, offset, block, length));
		*crc = sj_crc(*crc, block, length);
	}
	return SYMJET_OK;
}
