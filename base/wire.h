// The wire format of protocol buffers, a field at a time, so that one can be copied unread.
#pragma once

#include "base/text.h"
#include "base/vec.h"

enum sj_wire_type {
	SJ_WIRE_VARINT = 0,
	SJ_WIRE_FIXED64 = 1,
	SJ_WIRE_BYTES = 2,
	SJ_WIRE_FIXED32 = 5,
};

struct sj_wire_field {
	uint32_t number;
	enum sj_wire_type type;
	uint64_t value;         // of a varint
	struct sj_text content; // of the other types
	struct sj_text raw;     // all of it, from its tag on
};

// Consumes a field. False at the end of the message. Also false at a damaged field, which stays
// unconsumed.
bool sj_wire_take(struct sj_text *message, struct sj_wire_field *field);

// A message being written. A zeroed one is empty. Running out of memory sets `failed`, so a
// writer checks once, when it is done.
struct sj_wire_out {
	sj_bytes bytes;
	bool failed;
};

void sj_wire_out_deinit(struct sj_wire_out *out);

static inline struct sj_text sj_text_of_bytes(const sj_bytes *bytes)
{
	return bytes->at ? (struct sj_text){bytes->at, bytes->at + bytes->count} : sj_text_of("");
}

// These two write no tag.
void sj_wire_put_raw(struct sj_wire_out *out, struct sj_text raw);
void sj_wire_put_varint(struct sj_wire_out *out, uint64_t value);

// Leaves out a zero, which is the default.
void sj_wire_put_number(struct sj_wire_out *out, uint32_t field, uint64_t value);
void sj_wire_put_bytes(struct sj_wire_out *out, uint32_t field, struct sj_text content);

// Also empties `inner`, for the next one.
void sj_wire_put_message(struct sj_wire_out *out, uint32_t field, struct sj_wire_out *inner);
