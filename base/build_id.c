#include "base/build_id.h"

#include "base/text.h"

// An alias is stored with a length of 64 bytes, which no linker gives a GNU build-id. The last four
// bytes are a tag that tells its kind. A hash has its true length in the byte before the tag. As
// text, Go's id is four parts of 15 bytes in base64, with slashes between them.
enum {
	PERF_LENGTH = 20,
	TAG_AT = 60,
	MOST_HASH_BYTES = 48,
	GO_PART = 20, // characters
	GO_TEXT = 4 * GO_PART + 3,
};

static const uint8_t tags[][4] = {
	[SJ_GO_ID] = {0x89, 'S', 'J', 'g'}, [SJ_HASH_ID] = {0x89, 'S', 'J', 'h'}};
static const char base64[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

enum sj_id_kind sj_id_kind(const struct symjet_build_id *id)
{
	if (id->length != SYMJET_BUILD_ID_MAX)
		return SJ_GNU_ID;
	if (!memcmp(id->bytes + TAG_AT, tags[SJ_GO_ID], sizeof *tags))
		return SJ_GO_ID;
	uint8_t length = id->bytes[TAG_AT - 1];
	return !memcmp(id->bytes + TAG_AT, tags[SJ_HASH_ID], sizeof *tags) && length &&
			       length <= MOST_HASH_BYTES
		       ? SJ_HASH_ID
		       : SJ_GNU_ID;
}

struct symjet_build_id sj_id_plain(const struct symjet_build_id *id)
{
	struct symjet_build_id plain = *id;
	enum sj_id_kind kind = sj_id_kind(id);
	if (kind != SJ_GNU_ID)
		plain.length = kind == SJ_GO_ID ? TAG_AT : id->bytes[TAG_AT - 1];
	return plain;
}

static bool parse_hex(struct sj_text text, size_t most_bytes, struct symjet_build_id *id)
{
	size_t length = sj_text_length(text);
	if (!length || length % 2 || length / 2 > most_bytes)
		return false;
	id->length = (uint32_t)length / 2;
	for (size_t i = 0; i < length; i++) {
		unsigned digit = sj_digit_values[(uint8_t)text.at[i]];
		if (!digit)
			return false;
		id->bytes[i / 2] = (uint8_t)(id->bytes[i / 2] << 4 | (digit - 1));
	}
	return true;
}

static bool is_go_slash(size_t place)
{
	return place % (GO_PART + 1) == GO_PART;
}

static bool parse_go(const char *text, struct symjet_build_id *id)
{
	for (size_t i = 0, bit = 0; i < GO_TEXT; i++) {
		const char *digit = memchr(base64, text[i], sizeof base64 - 1);
		if (is_go_slash(i) ? text[i] != '/' : !digit)
			return false;
		for (int shift = 5; digit && shift >= 0; shift--, bit++)
			id->bytes[bit / 8] |=
				(uint8_t)(((digit - base64) >> shift & 1) << (7 - bit % 8));
	}
	return true;
}

bool symjet_build_id_parse(const char *characters, size_t length, struct symjet_build_id *id)
{
	if (!length)
		return false;
	struct sj_text text = {characters, characters + length};
	struct symjet_build_id parsed = {0};
	enum sj_id_kind kind = sj_text_take(&text, "hash:") ? SJ_HASH_ID
			       : length == GO_TEXT          ? SJ_GO_ID
							    : SJ_GNU_ID;
	if (kind == SJ_GO_ID
		    ? !parse_go(characters, &parsed)
		    : !parse_hex(text, kind ? MOST_HASH_BYTES : SYMJET_BUILD_ID_MAX, &parsed))
		return false;
	if (kind == SJ_HASH_ID)
		parsed.bytes[TAG_AT - 1] = (uint8_t)parsed.length;
	if (kind != SJ_GNU_ID) {
		memcpy(parsed.bytes + TAG_AT, tags[kind], sizeof *tags);
		parsed.length = SYMJET_BUILD_ID_MAX;
	}
	*id = parsed;
	return true;
}

static char *format_go(const struct symjet_build_id *id, char *text)
{
	for (size_t i = 0, bit = 0; i < GO_TEXT; i++) {
		if (is_go_slash(i)) {
			text[i] = '/';
			continue;
		}
		unsigned pair = (unsigned)id->bytes[bit / 8] << 8 | id->bytes[bit / 8 + 1];
		text[i] = base64[pair >> (10 - bit % 8) & 63];
		bit += 6;
	}
	text[GO_TEXT] = '\0';
	return text;
}

char *symjet_build_id_format(const struct symjet_build_id *id, char text[SJ_BUILD_ID_HEX])
{
	enum sj_id_kind kind = sj_id_kind(id);
	if (kind == SJ_GO_ID)
		return format_go(id, text);
	char *at = kind == SJ_HASH_ID ? stpcpy(text, "hash:") : text;
	for (size_t i = 0, length = sj_id_plain(id).length; i < length; i++) {
		*at++ = "0123456789abcdef"[id->bytes[i] >> 4];
		*at++ = "0123456789abcdef"[id->bytes[i] & 15];
	}
	*at = '\0';
	return text;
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
