// Under a header, its columns say which cell is the address. Without a header, a line is ADDR or
// OWNER ADDR, and then perhaps a comment. The owner is a pid or a build-id. Where either of two
// numbers could be the address, the line is bad. The functions that read a line return its fault,
// or NULL.
#include "cli/text/line.h"

#include <ctype.h>

#include "cli/text/cells.h"
#include "cli/text/frames.h"
#include "cli/text/number.h"

enum {
	MAX_WORDS = 3
};

static bool is_missing(struct sj_text cell)
{
	return cell.at == cell.end || (sj_text_length(cell) == 1 && *cell.at == '-');
}

static bool holds(struct sj_text text, const char *part)
{
	return memmem(text.at, sj_text_length(text), part, strlen(part));
}

static const char *take_owner(const struct address_syntax *syntax, struct sj_text cell,
			      struct address_line *line)
{
	struct symjet_build_id id;
	if (is_missing(cell))
		return NULL;
	if (!syntax->by_build_id) {
		line->has_pid = read_pid(cell, &line->pid);
		return line->has_pid ? NULL : "the pid is not a decimal number";
	}
	line->build_id = cell;
	return symjet_build_id_parse(cell.at, sj_text_length(cell), &id)
		       ? NULL
		       : "the build-id is not an even number of hex digits, 128 at most";
}

static const char *take_address(const struct address_syntax *syntax, struct sj_text cell,
				struct address_line *line)
{
	if (syntax->by_build_id && is_missing(cell)) {
		line->build_id = (struct sj_text){0};
		return NULL;
	}
	if (read_address(cell, syntax->decimal, &line->addr))
		return !line->addr && *cell.at == '[' && cell.at[1] == '<'
			       ? "the kernel has hidden this address"
			       : NULL;
	if (cell.at == cell.end)
		return "the address is empty";
	if (holds(cell, "E+") || holds(cell, "e+"))
		return "a spreadsheet has rounded the address; keep its column as text";
	return syntax->decimal ? "the address is not a decimal number of 64 bits"
			       : "the address is not a hex number of 64 bits";
}

static const char *take_pair(const struct address_syntax *syntax, struct sj_text owner,
			     struct sj_text addr, struct address_line *line)
{
	const char *fault = take_owner(syntax, owner, line);
	return fault ? fault : take_address(syntax, addr, line);
}

static bool could_be_pid(struct sj_text word)
{
	uint32_t pid;
	return read_pid(word, &pid) && pid <= INT32_MAX;
}

struct picked {
	struct sj_text addr, owner;
	size_t count;  // of cells
	size_t filled; // cells up to the last that is not empty
	bool has_open_quote;
};

static struct picked pick_cells(const struct columns *columns, struct sj_text text, char separator)
{
	struct picked picked = {.addr = {text.end, text.end}, .owner = {text.end, text.end}};
	struct cells cells = {text, .separator = separator};
	for (struct sj_text cell; next_cell(&cells, &cell); picked.count++) {
		if (picked.count == columns->addr)
			picked.addr = cell;
		else if (picked.count == columns->owner)
			picked.owner = cell;
		picked.filled = cell.at < cell.end ? picked.count + 1 : picked.filled;
	}
	picked.has_open_quote = cells.has_open_quote;
	return picked;
}

static const char *read_cells(const struct address_syntax *syntax, struct sj_text text,
			      struct address_line *line)
{
	const struct columns *columns = &syntax->columns;
	char separator = syntax->separator;
	struct picked picked = pick_cells(columns, text, separator);
	// The header may have been typed by hand, with another separator than the rows have.
	if (picked.count == 1)
		picked = pick_cells(columns, text, separator = separator_of(text));
	if (picked.count == 1 && !syntax->by_build_id) {
		next_cell(&(struct cells){text, .separator = separator}, &picked.addr);
		picked.owner.at = picked.owner.end;
	}
	if (picked.has_open_quote && separator != BLANKS)
		return "a quoted cell goes on in the next line, which puts later rows out of step; "
		       "remove the line breaks from cells";
	// A blank or a separator inside a cell moves the cells after it.
	bool may_have_moved = picked.filled > columns->count ||
			      (separator == BLANKS && picked.count < columns->count);
	if (may_have_moved && !is_clearly_address(picked.addr))
		return "it has not as many columns as the header";
	return take_pair(syntax, picked.owner, picked.addr, line);
}

static bool parts_words(const struct address_syntax *syntax, char c)
{
	return sj_is_blank(c) || c == ',' || c == ';' || c == '"' || c == '\'' || c == '|' ||
	       (c && c == syntax->separator);
}

// Splits off up to MAX_WORDS words, stopping at a comment. Returns their number.
static size_t split(const struct address_syntax *syntax, struct sj_text text,
		    struct sj_text words[MAX_WORDS])
{
	size_t count = 0;
	for (; count < MAX_WORDS; count++) {
		while (text.at < text.end && parts_words(syntax, *text.at))
			text.at++;
		if (text.at == text.end || *text.at == '#' || (count && sj_text_take(&text, "//")))
			break;
		words[count].at = text.at;
		while (text.at < text.end && !parts_words(syntax, *text.at))
			text.at++;
		words[count].end = text.at;
	}
	return count;
}

// Whether `word` is an address, and all from `next` on only says something about it.
static bool starts_comment(struct sj_text word, struct sj_text next, bool is_last)
{
	uint64_t number;
	bool is_number = isdigit((unsigned char)*next.at) || read_address(next, false, &number);
	// After its colon, objdump prints an instruction's bytes and then its text.
	if (word.end[-1] == ':')
		return !is_number ||
		       (!holds(next, "0x") && (!is_last || sj_text_length(next) == 2));
	return *next.at == '<' || (!is_number && is_clearly_address(word));
}

// A database exports a null address as "PID,", and that pid would pass for an address.
static bool is_pid_alone(struct sj_text word, struct sj_text line)
{
	for (const char *at = word.end; at < line.end && *at != '#'; at++)
		if (*at == ',' || *at == ';' || *at == '|')
			return could_be_pid(word);
	return false;
}

static const char *read_words(const struct address_syntax *syntax, struct sj_text text,
			      const struct sj_text *words, size_t count, struct address_line *line)
{
	if (count == 1 && !syntax->by_build_id && is_pid_alone(words[0], text))
		return "a pid and a comma, but no address";
	if (!syntax->by_build_id && (count == 1 || starts_comment(words[0], words[1], count == 2)))
		return take_address(syntax, words[0], line);
	bool is_pair = count == 2 || (count > 2 && starts_comment(words[1], words[2], false));
	if (is_pair && (syntax->by_build_id || is_missing(words[0]) ||
			isdigit((unsigned char)words[0].end[-1])))
		return take_pair(syntax, words[0], words[1], line);
	return syntax->by_build_id
		       ? "expected BUILD-ID ADDRESS, or a header that names those columns"
		       : "expected ADDRESS, or PID ADDRESS, or a header with a column named addr";
}

static bool is_blank_row(const struct address_syntax *syntax, struct sj_text text)
{
	while (text.at < text.end && parts_words(syntax, *text.at))
		text.at++;
	return text.at == text.end;
}

// A table's first column may hold any text, such as #3 or #worker.
static bool is_row_despite_hash(const struct address_syntax *syntax, struct sj_text text)
{
	const struct columns *columns = &syntax->columns;
	if (columns->count < 2 || syntax->separator == BLANKS || columns->addr == 0 ||
	    columns->owner == 0 || sj_text_take(&text, "# "))
		return false;
	return pick_cells(columns, text, syntax->separator).count == columns->count;
}

// CSV writers save a missing value like this when it is alone in its row.
static bool is_empty_quotes(struct sj_text text)
{
	return sj_text_take(&text, "\"\"") && text.at == text.end;
}

static enum line_kind kind_of(struct address_line *line, const char *fault)
{
	if (fault)
		*line = (struct address_line){.fault = fault};
	return fault ? LINE_BAD : LINE_ROW;
}

enum line_kind address_line_parse(const struct address_syntax *syntax, struct sj_text text,
				  struct address_line *line)
{
	*line = (struct address_line){0};
	// A program that saves a file again may add a second byte-order mark.
	while (sj_text_take(&text, "\xef\xbb\xbf"))
		continue;
	struct sj_text trimmed = text, words[MAX_WORDS];
	sj_text_trim(&trimmed);
	if (holds(trimmed, "\r"))
		return kind_of(line, "lines end in a lone CR; save the file with LF or CRLF");
	if (is_empty_quotes(trimmed))
		return kind_of(line, "the address is empty");
	if (is_blank_row(syntax, text) || (syntax->columns.count && is_rule(text)))
		return LINE_EMPTY;
	if (*trimmed.at == '#' && is_row_despite_hash(syntax, text))
		return kind_of(line, read_cells(syntax, text, line));
	if (starts_with_formula_error(trimmed))
		return kind_of(line, "a spreadsheet has saved an error in place of a value");
	if (is_numbered_frame(trimmed))
		return kind_of(line, read_numbered_frame(trimmed, line));
	if (*trimmed.at == '#')
		return LINE_EMPTY;
	if (syntax->columns.count > 1)
		return kind_of(line, read_cells(syntax, text, line));
	size_t count = split(syntax, text, words);
	if (!count)
		return LINE_EMPTY;
	if (read_glibc_frame(trimmed, line))
		return LINE_ROW;
	const char *fault = read_words(syntax, text, words, count, line);
	struct sj_text bracketed;
	if (fault && !syntax->by_build_id && find_kernel_frame(trimmed, &bracketed)) {
		*line = (struct address_line){0};
		fault = take_address(syntax, bracketed, line);
	}
	return kind_of(line, fault);
}
