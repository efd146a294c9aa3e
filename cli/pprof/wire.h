// The wire format of protocol buffers, a field at a time, so that one can be copied unread.
#pragma once

#include "base/text.h"
#include "base/vec.h"

enum wire_type {
	WIRE_VARINT = 0,
	WIRE_FIXED64 = 1,
	WIRE_BYTES = 2,
	WIRE_FIXED32 = 5,
};

struct wire_field {
	uint32_t number;
	enum wire_type type;
	uint64_t value;         // of a varint
	struct sj_text content; // of the other types
	struct sj_text raw;     // all of it, from its tag on
};

// Consumes a field. False at the end, and at damage, which it leaves in `message`.
bool wire_take(struct sj_text *message, struct wire_field *field);

// A message being written. A zeroed one is empty. Running out of memory sets `failed`, so a
// writer checks once, when it is done.
struct wire_out {
	sj_bytes bytes;
	bool failed;
};

void wire_out_deinit(struct wire_out *out);

static inline struct sj_text text_of_bytes(const sj_bytes *bytes)
{
	return bytes->at ? (struct sj_text){bytes->at, bytes->at + bytes->count} : sj_text_of("");
}

// These two write no tag.
void wire_put_raw(struct wire_out *out, struct sj_text raw);
void wire_put_varint(struct wire_out *out, uint64_t value);

// Leaves out a zero, which is the default.
void wire_put_number(struct wire_out *out, uint32_t field, uint64_t value);
void wire_put_bytes(struct wire_out *out, uint32_t field, struct sj_text content);

// Also empties `inner`, for the next one.
void wire_put_message(struct wire_out *out, uint32_t field, struct wire_out *inner);
