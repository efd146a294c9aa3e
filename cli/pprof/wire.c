#include "cli/pprof/wire.h"

enum {
	LONGEST_VARINT = 10,
	LAST_FIELD = (1 << 29) - 1,
};

static bool take_varint(struct sj_text *text, uint64_t *value)
{
	*value = 0;
	for (unsigned shift = 0; shift < 64 && text->at < text->end; shift += 7) {
		uint8_t byte = (uint8_t)*text->at++;
		*value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return true;
	}
	return false;
}

bool wire_take(struct sj_text *message, struct wire_field *field)
{
	struct sj_text rest = *message;
	uint64_t tag, value = 0, size = 0;
	if (!take_varint(&rest, &tag) || !(tag >> 3) || tag >> 3 > LAST_FIELD)
		return false;
	enum wire_type type = tag & 7;
	if (type == WIRE_FIXED64 || type == WIRE_FIXED32)
		size = type == WIRE_FIXED64 ? 8 : 4;
	else if ((type != WIRE_VARINT && type != WIRE_BYTES) ||
		 !take_varint(&rest, type == WIRE_VARINT ? &value : &size))
		return false;
	if (size > sj_text_length(rest))
		return false;
	const char *end = rest.at + size;
	*field = (struct wire_field){
		(uint32_t)(tag >> 3), type, value, {rest.at, end}, {message->at, end}};
	message->at = end;
	return true;
}

void wire_out_deinit(struct wire_out *out)
{
	free(out->bytes.at);
}

void wire_put_raw(struct wire_out *out, struct sj_text raw)
{
	out->failed = out->failed || !sj_bytes_append(&out->bytes, raw.at, sj_text_length(raw));
}

void wire_put_varint(struct wire_out *out, uint64_t value)
{
	sj_bytes *bytes = &out->bytes;
	if ((out->failed = out->failed || !sj_vec_reserve(bytes, LONGEST_VARINT)))
		return;
	for (; value >= 0x80; value >>= 7)
		bytes->at[bytes->count++] = (char)(value | 0x80);
	bytes->at[bytes->count++] = (char)value;
}

void wire_put_number(struct wire_out *out, uint32_t field, uint64_t value)
{
	if (!value)
		return;
	wire_put_varint(out, field << 3 | WIRE_VARINT);
	wire_put_varint(out, value);
}

void wire_put_bytes(struct wire_out *out, uint32_t field, struct sj_text content)
{
	wire_put_varint(out, field << 3 | WIRE_BYTES);
	wire_put_varint(out, sj_text_length(content));
	wire_put_raw(out, content);
}

void wire_put_message(struct wire_out *out, uint32_t field, struct wire_out *inner)
{
	out->failed |= inner->failed;
	wire_put_bytes(out, field, text_of_bytes(&inner->bytes));
	inner->bytes.count = 0;
}
