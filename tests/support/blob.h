// Bytes of a file under construction. A zeroed blob is empty and little-endian;
// free(blob.bytes) ends it.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct blob {
	uint8_t *bytes;
	size_t size, capacity;
	bool big_endian;
};

// Appends `size` bytes, or zeros if `data` is NULL.
void blob_append(struct blob *blob, const void *data, size_t size);
void blob_number(struct blob *blob, uint64_t value, size_t size);

// Appends a string with its NUL, and returns where it starts.
size_t blob_string(struct blob *blob, const char *string);

void blob_align(struct blob *blob, size_t alignment);
