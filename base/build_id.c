#include "base/build_id.h"

#include "base/text.h"

enum {
	PERF_LENGTH = 20
};

bool symjet_build_id_parse(const char *hex, size_t length, struct symjet_build_id *id)
{
	if (!length || length % 2 || length / 2 > SYMJET_BUILD_ID_MAX)
		return false;
	struct symjet_build_id parsed = {.length = (uint32_t)length / 2};
	for (size_t i = 0; i < length; i++) {
		unsigned digit = sj_digit_values[(uint8_t)hex[i]];
		if (!digit)
			return false;
		parsed.bytes[i / 2] = (uint8_t)(parsed.bytes[i / 2] << 4 | (digit - 1));
	}
	*id = parsed;
	return true;
}

char *symjet_build_id_format(const struct symjet_build_id *id, char hex[SJ_BUILD_ID_HEX])
{
	char *at = hex;
	for (size_t i = 0; i < id->length; i++) {
		*at++ = "0123456789abcdef"[id->bytes[i] >> 4];
		*at++ = "0123456789abcdef"[id->bytes[i] & 15];
	}
	*at = '\0';
	return hex;
}

bool sj_build_id_matches(const struct symjet_build_id *recorded, const struct symjet_build_id *file)
{
	if (!file->length || (recorded->length != file->length && recorded->length != PERF_LENGTH))
		return false;
	for (size_t i = 0; i < recorded->length; i++)
		if (recorded->bytes[i] != (i < file->length ? file->bytes[i] : 0))
			return false;
	return true;
}

bool sj_build_ids_equal(const struct symjet_build_id *a, const struct symjet_build_id *b)
{
	return a->length == b->length && !memcmp(a->bytes, b->bytes, a->length);
}
