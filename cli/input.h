// The command's one input, and its first bytes.
#pragma once

#include "cli/options.h"

struct input {
	int fd;
	const char *name;
	uint64_t size; // 0 unless it is a regular file, or a recording's directory
	enum input_format format;
	char prefix[SYMJET_MAGIC_SIZE]; // already read
	size_t prefix_size;
};

// Waits for the first bytes only if they decide the format.
enum symjet_result input_open(struct input *input, const struct options *options);

// Reads what is there, waiting only if nothing is. `*count` is 0 at the end.
enum symjet_result input_read(const struct input *input, char *data, size_t size, size_t *count);

// How many bytes have been written and not yet read; 0 if that is not known.
size_t input_waiting(const struct input *input);

// Whether there are bytes to read, or will be within that time. False at the end of the input.
bool input_arrives_within(const struct input *input, uint64_t nanoseconds);

// Reads part of a regular file, whole, on any thread.
enum symjet_result input_read_at(const struct input *input, uint64_t offset, char *data,
				 size_t size);
