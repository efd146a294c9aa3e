#include "base/wire.h"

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

bool sj_wire_take(struct sj_text *message, struct sj_wire_field *field)
{
	struct sj_text rest = *message;
	uint64_t tag, value = 0, size = 0;
	if (!take_varint(&rest, &tag) || !(tag >> 3) || tag >> 3 > LAST_FIELD)
		return false;
	enum sj_wire_type type = tag & 7;
	if (type == SJ_WIRE_FIXED64 || type == SJ_WIRE_FIXED32)
		size = type == SJ_WIRE_FIXED64 ? 8 : 4;
	else if ((type != SJ_WIRE_VARINT && type != SJ_WIRE_BYTES) ||
		 !take_varint(&rest, type == SJ_WIRE_VARINT ? &value : &size))
		return false;
	if (size > sj_text_length(rest))
		return false;
	const char *end = rest.at + size;
	*field = (struct sj_wire_field){
		(uint32_t)(tag >> 3), type, value, {rest.at, end}, {message->at, end}};
	message->at = end;
	return true;
}

void sj_wire_out_deinit(struct sj_wire_out *out)
{
	free(out->bytes.at);
}

void sj_wire_put_raw(struct sj_wire_out *out, struct sj_text raw)
{
	out->failed = out->failed || !sj_bytes_append(&out->bytes, raw.at, sj_text_length(raw));
}

void sj_wire_put_varint(struct sj_wire_out *out, uint64_t value)
{
	sj_bytes *bytes = &out->bytes;
	if ((out->failed = out->failed || !sj_vec_reserve(bytes, LONGEST_VARINT)))
		return;
	for (; value >= 0x80; value >>= 7)
		bytes->at[bytes->count++] = (char)(value | 0x80);
	bytes->at[bytes->count++] = (char)value;
}

void sj_wire_put_number(struct sj_wire_out *out, uint32_t field, uint64_t value)
{
	if (!value)
		return;
	sj_wire_put_varint(out, field << 3 | SJ_WIRE_VARINT);
	sj_wire_put_varint(out, value);
}

void sj_wire_put_bytes(struct sj_wire_out *out, uint32_t field, struct sj_text content)
{
	sj_wire_put_varint(out, field << 3 | SJ_WIRE_BYTES);
	sj_wire_put_varint(out, sj_text_length(content));
	sj_wire_put_raw(out, content);
}

void sj_wire_put_message(struct sj_wire_out *out, uint32_t field, struct sj_wire_out *inner)
{
	out->failed |= inner->failed;
	sj_wire_put_bytes(out, field, sj_text_of_bytes(&inner->bytes));
	inner->bytes.count = 0;
}
