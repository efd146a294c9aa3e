// gzip, zlib, xz and zstd, up to SJ_MAX_INFLATED bytes; and gzip's CRC.
#pragma once

#include "base/vec.h"

#define SJ_COMPRESSION_MAGIC 4

// Whether data that starts with these SJ_COMPRESSION_MAGIC bytes can be inflated.
bool sj_is_compressed(const void *magic);

// Fills the empty `out`. The message does not name the data.
enum symjet_result sj_inflate(const void *data, size_t size, sj_bytes *out);

enum sj_compression {
	SJ_ZLIB,
	SJ_ZSTD,
};

// For data whose method and inflated size are stated elsewhere. Any other size is damage.
enum symjet_result sj_inflate_exactly(enum sj_compression method, const void *data, size_t size,
				      void *out, size_t out_size);

// gzip's CRC-32, going on from `crc`.
uint32_t sj_crc(uint32_t crc, const void *data, size_t size);

// That of a whole file, as .gnu_debuglink records it.
enum symjet_result sj_file_crc(int fd, const char *name, uint64_t size, uint32_t *crc);
