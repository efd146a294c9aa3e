#include "cli/text/cells.h"

#include <ctype.h>

char separator_of(struct sj_text line)
{
	char found = BLANKS;
	bool is_quoted = false;
	for (const char *at = line.at; at < line.end; at++) {
		is_quoted ^= *at == '"';
		if (is_quoted || (*at != '\t' && *at != ',' && *at != ';' && *at != '|'))
			continue;
		bool pads_comma = *at == '\t' && found == ',' && at[-1] == ',';
		if (*at != ',' && !pads_comma)
			return *at;
		found = ',';
	}
	return found;
}

static bool ends_cell(const struct cells *cells, char c)
{
	return cells->separator == BLANKS ? sj_is_blank(c) : c == cells->separator;
}

// Inside quotes, a quote is written twice. Returns NULL if they never close.
static const char *closing_quote(struct sj_text text)
{
	for (const char *at = text.at + 1; at < text.end; at++)
		if (*at == *text.at && (at + 1 == text.end || *++at != *text.at))
			return *at == *text.at ? at : at - 1;
	return NULL;
}

static void drop_comment(struct sj_text *cell)
{
	const char *mark = memmem(cell->at, sj_text_length(*cell), " #", 2);
	cell->end = mark ? mark : cell->end;
}

bool next_cell(struct cells *cells, struct sj_text *cell)
{
	struct sj_text *rest = &cells->rest;
	while (rest->at < rest->end && sj_is_blank(*rest->at) && *rest->at != cells->separator)
		rest->at++;
	if (cells->has_ended ||
	    (cells->separator == BLANKS && (rest->at == rest->end || *rest->at == '#')))
		return false;
	bool starts_quoted = rest->at < rest->end && (*rest->at == '"' || *rest->at == '\'');
	const char *quote = starts_quoted ? closing_quote(*rest) : NULL;
	cells->has_open_quote |= starts_quoted && !quote && *rest->at == '"';
	const char *end = quote ? quote : rest->at;
	while (end < rest->end && !ends_cell(cells, *end))
		end++;
	*cell = (struct sj_text){rest->at, end};
	drop_comment(cell);
	sj_text_trim(cell);
	if (quote && quote + 1 == cell->end) {
		*cell = (struct sj_text){cell->at + 1, quote};
		sj_text_trim(cell);
	}
	cells->has_ended = end == rest->end;
	rest->at = end + !cells->has_ended;
	return true;
}

bool is_rule(struct sj_text line)
{
	size_t dashes = 0;
	bool has_stroke = false; // a lone dash stands for a missing value
	for (const char *at = line.at; at < line.end; at++) {
		if (*at == '-' || *at == '=') {
			dashes++;
			has_stroke |= at > line.at && at[-1] == *at;
		} else if (*at != '+' && *at != '|' && *at != ':' && !sj_is_blank(*at)) {
			return false;
		}
	}
	return has_stroke && dashes > 2;
}

bool starts_with_formula_error(struct sj_text line)
{
	if (!sj_text_take(&line, "#") || line.at == line.end || !isupper((unsigned char)*line.at))
		return false;
	if (sj_text_take(&line, "N/A"))
		return true;
	while (line.at < line.end && isupper((unsigned char)*line.at))
		line.at++;
	sj_text_take(&line, "/0");
	return sj_text_take(&line, "!") || sj_text_take(&line, "?");
}
