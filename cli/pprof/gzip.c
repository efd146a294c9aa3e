#include "cli/pprof/gzip.h"

#define ZLIB_CONST
#include <zlib.h>

#include "base/limits.h"

enum {
	GZIP_WINDOW = 16 + MAX_WBITS,
	MEMORY_LEVEL = 8, // zlib's default
	STEP = 256 * SJ_KIB,
};

static z_stream stream_of(struct sj_text data)
{
	return (z_stream){.next_in = (const Bytef *)data.at,
			  .avail_in = (uInt)sj_text_length(data)};
}

// Runs inflate() or deflate() once, and gives its state.
static int step(z_stream *stream, int (*run)(z_stream *, int), int flush, sj_bytes *out)
{
	if (!sj_vec_reserve(out, STEP))
		return Z_MEM_ERROR;
	stream->next_out = (Bytef *)out->at + out->count;
	stream->avail_out = STEP;
	int state = run(stream, flush);
	out->count += STEP - stream->avail_out;
	return state;
}

enum symjet_result gzip_inflate(struct sj_text data, size_t limit, sj_bytes *out)
{
	SJ_AUTO(inflateEnd) z_stream stream = stream_of(data);
	int state = inflateInit2(&stream, GZIP_WINDOW);
	while (state == Z_OK && out->count <= limit) {
		state = step(&stream, inflate, Z_NO_FLUSH, out);
		if (state == Z_STREAM_END && stream.avail_in) // another member follows
			state = inflateReset(&stream);
	}
	if (out->count > limit)
		return sj_fail(SYMJET_TOO_LARGE, "inflates to more than %zu MiB", limit / SJ_MIB);
	SJ_TRY_ALLOC(state != Z_MEM_ERROR);
	return state == Z_STREAM_END ? SYMJET_OK
				     : sj_fail(SYMJET_BAD_DATA, "damaged or cut gzip data");
}

enum symjet_result gzip_deflate(struct sj_text data, sj_bytes *out)
{
	SJ_AUTO(deflateEnd) z_stream stream = stream_of(data);
	int state = deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW, MEMORY_LEVEL,
				 Z_DEFAULT_STRATEGY);
	while (state == Z_OK)
		state = step(&stream, deflate, Z_FINISH, out);
	SJ_TRY_ALLOC(state == Z_STREAM_END);
	return SYMJET_OK;
}
