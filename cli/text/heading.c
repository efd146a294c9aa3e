// A line that is wrongly taken for a header would vanish, and shift all later output by a row. So a
// line whose names are not all known is a header only if the row below fits it. A title is any bad
// line above a header. If no header follows, that line stays a bad row.
#include "cli/text/heading.h"

#include <ctype.h>

#include "cli/text/cells.h"
#include "cli/text/frames.h"
#include "cli/text/number.h"

enum {
	MAX_TITLE_LINES = 16
};

static struct sj_text take_line(struct sj_text *text)
{
	struct sj_text line = {text->at, memchr(text->at, '\n', sj_text_length(*text))};
	text->at = line.end + 1;
	sj_text_take(&line, "\xef\xbb\xbf");
	sj_text_drop(&line, "\r");
	return line;
}

static bool is_row(const struct address_syntax *syntax, struct sj_text text)
{
	struct address_line line;
	return address_line_parse(syntax, text, &line) == LINE_ROW;
}

static bool find_next_line(const struct address_syntax *syntax, struct sj_text text,
			   struct sj_text *next)
{
	struct address_line line;
	while (text.at < text.end)
		if (address_line_parse(syntax, *next = take_line(&text), &line) != LINE_EMPTY &&
		    !is_rule(*next))
			return true;
	return false;
}

static size_t count_cells(struct sj_text line, char separator)
{
	struct cells cells = {line, .separator = separator};
	size_t count = 0;
	for (struct sj_text cell; next_cell(&cells, &cell);)
		count++;
	return count;
}

static struct address_syntax under(struct address_syntax syntax, const struct header *header)
{
	syntax.separator = header->separator;
	syntax.columns = header->columns;
	return syntax;
}

static bool has_digit(struct sj_text text)
{
	while (text.at < text.end && !isdigit((unsigned char)*text.at))
		text.at++;
	return text.at < text.end;
}

static bool is_borne_out(const struct address_syntax *syntax, const struct header *header,
			 struct sj_text line, struct sj_text below)
{
	const struct columns *columns = &header->columns;
	bool names_address = columns->addr != NO_COLUMN;
	struct sj_text next;
	if (names_address && header->is_all_known)
		return true;
	if (!find_next_line(syntax, below, &next))
		return names_address && header->separator != BLANKS;
	if (columns->count < 2 || count_cells(next, header->separator) != columns->count)
		return false;
	// A header without an address column must still be recognised: its rows might pass for PID
	// ADDR, with the wrong number as the address.
	if (!names_address)
		return !has_digit(line) && has_digit(next) &&
		       (header->separator != BLANKS || is_row(syntax, next));
	struct address_syntax tried = under(*syntax, header);
	return header->separator != BLANKS || is_row(&tried, next);
}

// A title can pass for a header, and then the true header replaces it. But a damaged first row must
// not replace a true header.
static bool may_replace(const struct header *header, const struct header *earlier)
{
	return earlier->name_count < 2 || earlier->fault ||
	       (header->is_addr_plain && !earlier->is_addr_plain);
}

// Under "pid,total", the column that is guessed to be the address holds a count. So the guess
// stands only if the cell below is clearly an address.
static bool is_guess_doubtful(const struct address_syntax *syntax, const struct header *header,
			      struct sj_text below)
{
	struct sj_text next, cell;
	if (!header->is_addr_guessed || syntax->by_build_id ||
	    !find_next_line(syntax, below, &next))
		return false;
	struct cells cells = {next, .separator = header->separator};
	for (size_t column = 0; next_cell(&cells, &cell); column++)
		if (column == header->columns.addr)
			return !is_clearly_address(cell);
	return true;
}

// Many comments have the word "address" in them. A comment is a header only if it describes the row
// below.
static bool is_commented_header(const struct heading *heading, struct sj_text line,
				struct sj_text below, struct header *header)
{
	const struct address_syntax *syntax = &heading->syntax;
	struct sj_text next;
	sj_text_trim(&line);
	if (heading->bad_lines || syntax->columns.count || !sj_text_take(&line, "#"))
		return false;
	sj_text_blanks(&line);
	if (!header_parse(syntax, heading->space, line, header) || header->fault ||
	    is_guess_doubtful(syntax, header, below) || !find_next_line(syntax, below, &next))
		return false;
	struct address_syntax tried = under(*syntax, header);
	return count_cells(next, header->separator) == header->columns.count &&
	       is_row(&tried, next) && !is_numbered_frame(next) &&
	       (header->is_all_known || header->separator != BLANKS || !is_row(syntax, next));
}

// Takes a line such as sep=;, with which Excel names a file's separator.
static bool take_separator(struct heading *heading, struct sj_text line)
{
	if (sj_text_drop(&line, "\""))
		sj_text_take(&line, "\"");
	if (heading->bad_lines || heading->syntax.columns.count ||
	    !(sj_text_take(&line, "sep=") || sj_text_take(&line, "SEP=")) ||
	    sj_text_length(line) != 1 || isalnum((unsigned char)*line.at))
		return false;
	heading->syntax.separator = (char)(*line.at == ' ' ? BLANKS : *line.at);
	return true;
}

struct skipped heading_read(struct heading *heading, struct sj_text text)
{
	struct skipped skipped = {0};
	const char *start = text.at;
	for (size_t lines = 1; text.at < text.end && !heading->is_over; lines++) {
		struct address_syntax *syntax = &heading->syntax;
		struct sj_text line = take_line(&text);
		struct address_line parsed;
		struct header header = {0};
		enum line_kind kind = address_line_parse(syntax, line, &parsed);
		bool is_header =
			kind == LINE_EMPTY
				? is_commented_header(heading, line, text, &header)
				: kind == LINE_BAD &&
					  header_parse(syntax, heading->space, line, &header) &&
					  may_replace(&header, &heading->header) &&
					  is_borne_out(syntax, &header, line, text);
		if (is_header) {
			if (is_guess_doubtful(syntax, &header, text))
				header.fault = NO_ADDRESS_COLUMN;
			heading->header = header;
			*syntax = under(*syntax, &header);
		}
		if (is_header || take_separator(heading, line))
			skipped = (struct skipped){(size_t)(text.at - start), lines, header.fault};
		else if (kind != LINE_EMPTY)
			heading->is_over = kind == LINE_ROW || syntax->columns.count ||
					   ++heading->bad_lines > MAX_TITLE_LINES;
	}
	return skipped;
}
