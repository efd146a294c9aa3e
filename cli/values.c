#include "cli/values.h"

#include <ctype.h>
#include <stdio.h>
#include <strings.h>

#include "base/text.h"
#include "cli/messages.h"

unsigned choose(const char *what, const char *value, const char *const *choices)
{
	char list[256] = "";
	for (unsigned i = 0; choices[i]; i++) {
		if (!strcasecmp(value, choices[i]))
			return i;
		snprintf(list + strlen(list), sizeof list - strlen(list), "%s%s", i ? ", " : "",
			 choices[i]);
	}
	usage_error("%s \"%s\" is not one of %s", what, value, list);
}

uint64_t parse_number(const char *what, const char *value, uint64_t least, uint64_t most)
{
	struct sj_text text = sj_text_of(value);
	uint64_t parsed;
	if (!sj_text_decimal(&text, &parsed) || text.at < text.end || parsed < least ||
	    parsed > most)
		usage_error("%s takes a number from %ju to %ju, not \"%s\"", what, (uintmax_t)least,
			    (uintmax_t)most, value);
	return parsed;
}

// Slides are multiples of a page, which settles the radix of bare digits.
uint64_t parse_slide(const char *value)
{
	struct sj_text hex = sj_text_of(value);
	bool negative = sj_text_take(&hex, "-");
	struct sj_text decimal = hex;
	uint64_t as_hex = 0, as_decimal = 0;
	bool is_hex = sj_text_hex(&hex, &as_hex) && hex.at == hex.end;
	bool is_decimal = sj_text_decimal(&decimal, &as_decimal) && decimal.at == decimal.end;
	if (!is_hex && !is_decimal)
		usage_error("--kaslr-offset takes a number such as 0x4800000, not \"%s\"", value);
	if (is_hex && is_decimal && as_hex && !(as_hex % 4096) == !(as_decimal % 4096))
		usage_error("--kaslr-offset %s could be hex or decimal: write it in hex, with 0x",
			    value);
	uint64_t slide = is_hex && (!is_decimal || as_decimal % 4096) ? as_hex : as_decimal;
	return negative ? -slide : slide;
}

// Seconds, with up to nine decimals. An empty text leaves `*time` alone.
static bool take_seconds(struct sj_text *text, uint64_t *time)
{
	uint64_t seconds, scale = 1000000000;
	if (!sj_text_decimal(text, &seconds))
		return true;
	if (seconds >= UINT64_MAX / scale)
		return false;
	*time = seconds * scale;
	if (sj_text_take(text, "."))
		for (; scale > 1 && text->at < text->end && *text->at >= '0' && *text->at <= '9';
		     text->at++)
			*time += (uint64_t)(*text->at - '0') * (scale /= 10);
	return true;
}

void parse_time(const char *value, uint64_t *first, uint64_t *last)
{
	struct sj_text text = sj_text_of(value);
	if (!take_seconds(&text, first) || !sj_text_take(&text, ",") ||
	    !take_seconds(&text, last) || text.at < text.end || *first > *last)
		usage_error(
			"--time takes START,END in seconds, as perf-script prints them, not \"%s\"",
			value);
}

size_t parse_size(const char *what, const char *value)
{
	static const char units[] = "KMG";
	struct sj_text text = sj_text_of(value);
	uint64_t count = 0;
	bool is_number = sj_text_decimal(&text, &count);
	const char *unit = text.at < text.end ? strchr(units, toupper((uint8_t)*text.at)) : NULL;
	unsigned shift = unit ? 10 * (unsigned)(unit - units + 1) : 0;
	if (!is_number || sj_text_length(text) != (unit ? 1 : 0) || count > SIZE_MAX >> shift)
		usage_error("%s takes a size such as 512M or 2G, not \"%s\"", what, value);
	return (size_t)count << shift;
}

bool read_number(struct sj_text text, uint64_t *value)
{
	bool is_hex = sj_text_has_hex_prefix(text);
	return (is_hex ? sj_text_hex : sj_text_decimal)(&text, value) && text.at == text.end;
}
