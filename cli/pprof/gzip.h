// gzip, in which pprof profiles are stored.
#pragma once

#include "base/text.h"
#include "base/vec.h"

static inline bool is_gzip(struct sj_text data)
{
	return sj_text_take(&data, "\x1f\x8b");
}

// Both fill the empty `out`, from less than 4 GiB. Messages do not name the data.
enum symjet_result gzip_inflate(struct sj_text data, size_t limit, sj_bytes *out);
enum symjet_result gzip_deflate(struct sj_text data, sj_bytes *out);
