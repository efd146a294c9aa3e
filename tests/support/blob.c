#include "support/blob.h"

#include <string.h>

#include "support/require.h"

void blob_append(struct blob *blob, const void *data, size_t size)
{
	if (blob->size + size >= blob->capacity) {
		blob->capacity = 2 * (blob->size + size) + 64;
		REQUIRE((blob->bytes = realloc(blob->bytes, blob->capacity)));
	}
	if (data)
		memcpy(blob->bytes + blob->size, data, size);
	else
		memset(blob->bytes + blob->size, 0, size);
	blob->size += size;
}

void blob_number(struct blob *blob, uint64_t value, size_t size)
{
	uint8_t bytes[sizeof value];
	for (size_t i = 0; i < size; i++)
		bytes[blob->big_endian ? size - 1 - i : i] = (uint8_t)(value >> 8 * i);
	blob_append(blob, bytes, size);
}

size_t blob_string(struct blob *blob, const char *string)
{
	size_t start = blob->size;
	blob_append(blob, string, strlen(string) + 1);
	return start;
}

void blob_align(struct blob *blob, size_t alignment)
{
	blob_append(blob, NULL, -blob->size % alignment);
}
