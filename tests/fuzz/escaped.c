#include "fuzz/escaped.h"

#include <locale.h>
#include <wchar.h>

#include "base/escape.h"
#include "fuzz/target.h"

// Consumes a character. False, consuming a byte, if there is none.
static bool take_character(struct sj_text *text, wchar_t *code)
{
	size_t size = 1;
	*code = (uint8_t)*text->at;
	if (*text->at & 0x80)
		size = mbrtowc(code, text->at, sj_text_length(*text), &(mbstate_t){0});
	bool valid = size <= 4 && *code <= 0x10ffff;
	text->at += valid ? size : 1;
	return valid;
}

static void check_safe(struct sj_text text, enum sj_escape style)
{
	for (wchar_t code; text.at < text.end;) {
		REQUIRE(take_character(&text, &code));
		REQUIRE(code >= ' ' && (code < 0x7f || code > 0x9f));
		REQUIRE((code < 0x2028 || code > 0x202e) && (code < 0x2066 || code > 0x2069));
		REQUIRE(code != 0xfffe && code != 0xffff);
		REQUIRE(style != SJ_ESCAPE_FOLDED || code != ';');
		REQUIRE(style != SJ_ESCAPE_XML || !wcschr(L"<>\"'", code));
	}
}

static wchar_t take_digits(struct sj_text *text, size_t count)
{
	uint64_t value;
	REQUIRE(sj_text_length(*text) >= count);
	struct sj_text digits = {text->at, text->at + count};
	REQUIRE(sj_text_hex(&digits, &value) && digits.at == digits.end);
	text->at += count;
	return (wchar_t)value;
}

// Consumes what stands for one character in JSON, or for one byte in the other styles.
static wchar_t take_unit(struct sj_text *text, enum sj_escape style)
{
	static const char *const entities[] = {"&amp;", "&lt;", "&gt;", "&quot;", "&#39;"};
	bool is_json = style == SJ_ESCAPE_JSON;
	REQUIRE(text->at < text->end);
	if (*text->at == '\\') {
		if (sj_text_take(text, is_json ? "\\u" : "\\x"))
			return take_digits(text, is_json ? 4 : 2);
		REQUIRE(sj_text_length(*text) >= 2);
		const char *letters = "\\tnr\"", *found = memchr(letters, text->at[1], 4 + is_json);
		REQUIRE(found);
		text->at += 2;
		return "\\\t\n\r\""[found - letters];
	}
	for (size_t i = 0; style == SJ_ESCAPE_XML && *text->at == '&'; i++) {
		REQUIRE(i < SJ_COUNT(entities));
		if (sj_text_take(text, entities[i]))
			return "&<>\"'"[i];
	}
	if (!is_json)
		return (uint8_t)*text->at++;
	wchar_t code;
	REQUIRE(take_character(text, &code) && code != '"');
	return code;
}

static void check_faithful(struct sj_text text, struct sj_text name, enum sj_escape style)
{
	REQUIRE(style != SJ_ESCAPE_JSON ||
		(sj_text_take(&text, "\"") && sj_text_drop(&text, "\"")));
	while (name.at < name.end) {
		wchar_t expected;
		if (style != SJ_ESCAPE_JSON)
			expected = (uint8_t)*name.at++;
		else if (!take_character(&name, &expected))
			expected = 0xfffd;
		if (style == SJ_ESCAPE_FOLDED && expected == ';')
			expected = ':';
		REQUIRE(take_unit(&text, style) == expected);
	}
	REQUIRE(text.at == text.end);
}

void check_escapes(const char *name, size_t length)
{
	REQUIRE(MB_CUR_MAX > 1 || setlocale(LC_CTYPE, "C.UTF-8"));
	SJ_AUTO_FREE char *out = malloc(SJ_ESCAPED_MAX(length));
	REQUIRE(out);
	for (enum sj_escape style = SJ_ESCAPE_TEXT; style <= SJ_ESCAPE_JSON; style++) {
		struct sj_text text = {out, sj_escape(out, name, length, style)};
		check_safe(text, style);
		check_faithful(text, (struct sj_text){name, name + length}, style);
	}
}
