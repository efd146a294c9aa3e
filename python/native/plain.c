#include "plain.h"

#include <string.h>

enum {
	ROWS_AHEAD = 32
};

uint64_t sjpy_plain_offsets(const struct sjpy_coded *coded, int32_t *offsets)
{
	const int32_t *indexes = coded->indexes, *from = coded->offsets;
	uint64_t size = 0;
	offsets[0] = 0;
	for (size_t row = 0; row < coded->count; row++) {
		if (row + ROWS_AHEAD < coded->count)
			__builtin_prefetch(&from[indexes[row + ROWS_AHEAD]]);
		if (!coded->validity || coded->validity[row / 8] >> row % 8 & 1)
			size += (uint32_t)(from[indexes[row] + 1] - from[indexes[row]]);
		offsets[row + 1] = (int32_t)size;
	}
	return size;
}

// A null has the index 0, for which even an empty dictionary has an offset.
void sjpy_plain_bytes(const struct sjpy_coded *coded, const int32_t *offsets, char *bytes)
{
	const int32_t *indexes = coded->indexes, *from = coded->offsets;
	for (size_t row = 0; row < coded->count; row++) {
		size_t later = row + ROWS_AHEAD;
		if (later < coded->count) {
			const char *text = coded->bytes + from[indexes[later]];
			__builtin_prefetch(text);
			__builtin_prefetch(text + (offsets[later + 1] - offsets[later]));
		}
		memcpy(bytes + offsets[row], coded->bytes + from[indexes[row]],
		       (size_t)(offsets[row + 1] - offsets[row]));
	}
}
