#include "profile/report/short_name.h"

#include "base/text.h"

// The length of an arrow or of an operator's name at `text`, or 0. Their angle brackets are not
// paired.
static size_t sign_length(const char *text)
{
	static const char *const signs[] = {"<=>", "<<=", ">>=", "->*", "<<", ">>",
					    "<=",  ">=",  "->",  "<",   ">"};
	const size_t word = strlen("operator");
	if (*text == '-' && text[1] == '>')
		return 2;
	for (size_t i = 0; *text == 'o' && i < SJ_COUNT(signs); i++)
		if (sj_starts_with(text, "operator") && sj_starts_with(text + word, signs[i]))
			return word + strlen(signs[i]);
	return 0;
}

// Where the bracket at `text` is closed, or NULL.
static const char *closing(const char *text)
{
	for (size_t open = 0, sign; *text; text += SJ_MAX(sign, 1))
		if (!(sign = sign_length(text)) && !(open += (*text == '<') - (*text == '>')))
			return text;
	return NULL;
}

// Rust also writes <Type as Trait>::name, and a::<impl Type>::name. Those are no arguments.
static bool opens_arguments(const char *name, const char *bracket)
{
	return bracket > name && bracket[-1] != '<' && !sj_starts_with(bracket, "<impl ");
}

bool sj_append_short_name(sj_bytes *out, const char *name, size_t depth)
{
	uint64_t kinds = 0; // a bit for each open bracket: whether it holds arguments
	size_t inside = 0;
	const char *copied = name;
	for (const char *at = name; *at; at += SJ_MAX(sign_length(at), 1)) {
		if (*at == '>') {
			inside -= kinds & 1;
			kinds >>= 1;
		}
		if (*at != '<')
			continue;
		bool has_arguments = opens_arguments(name, at);
		if (!has_arguments || inside < depth) {
			kinds = kinds << 1 | has_arguments;
			inside += has_arguments;
			continue;
		}
		const char *end = closing(at);
		if (!end)
			break;
		// Arguments as short as <int> are worth their room.
		if (end - at > 8) {
			if (!sj_bytes_append(out, copied, (size_t)(at - copied)) ||
			    !sj_bytes_append(out, "<...", 4))
				return false;
			copied = end;
		}
		at = end;
	}
	return sj_bytes_append(out, copied, strlen(copied));
}
