#include "cli/address_text.h"

#include <strings.h>

enum {
	MAX_COLUMNS = 2
};

static bool is_separator(char c)
{
	return sj_is_blank(c) || c == ',' || c == ';' || c == '"' || c == '\'' || c == '|';
}

// Returns how many columns there are, up to one more than are stored.
static size_t split(struct sj_text text, struct sj_text columns[MAX_COLUMNS])
{
	sj_text_take(&text, "\xef\xbb\xbf");
	for (size_t count = 0;; count++) {
		while (text.at < text.end && is_separator(*text.at))
			text.at++;
		if (text.at == text.end || *text.at == '#')
			return count;
		if (count == MAX_COLUMNS)
			return count + 1;
		columns[count].at = text.at;
		while (text.at < text.end && !is_separator(*text.at))
			text.at++;
		columns[count].end = text.at;
	}
}

// Databases keep addresses in signed columns, so the kernel's come out negative.
static bool parse_addr(const struct address_syntax *syntax, struct sj_text text, uint64_t *addr)
{
	bool is_hex = !syntax->decimal || (sj_text_length(text) > 2 && (text.at[1] | 0x20) == 'x');
	bool negative = !is_hex && sj_text_take(&text, "-");
	if (!(is_hex ? sj_text_hex : sj_text_decimal)(&text, addr) || text.at < text.end ||
	    (negative && *addr > (uint64_t)1 << 63))
		return false;
	*addr = negative ? -*addr : *addr;
	return true;
}

static bool is_dash(struct sj_text text)
{
	return sj_text_length(text) == 1 && *text.at == '-';
}

static const char *parse_owner(const struct address_syntax *syntax, struct sj_text text,
			       struct address_line *line)
{
	struct symjet_build_id id;
	uint64_t pid;
	if (is_dash(text))
		return NULL;
	if (syntax->by_build_id) {
		line->build_id = text;
		return symjet_build_id_parse(text.at, sj_text_length(text), &id)
			       ? NULL
			       : "the build-id is not an even number of hex digits, 128 at most";
	}
	line->has_pid = true;
	if (sj_text_take(&text, "-1"))
		pid = SYMJET_KERNEL_PID;
	else if (!sj_text_decimal(&text, &pid))
		pid = UINT64_MAX;
	line->pid = (uint32_t)pid;
	return text.at < text.end || pid > UINT32_MAX ? "the pid is not a decimal number" : NULL;
}

// A database exports a null address as "PID,", and that pid would pass for an address.
static bool is_pid_alone(struct sj_text column, struct sj_text line)
{
	uint64_t pid;
	if (!sj_text_decimal(&column, &pid) || column.at < column.end || pid > INT32_MAX)
		return false;
	for (const char *at = column.end; at < line.end && *at != '#'; at++)
		if (*at == ',' || *at == ';' || *at == '|')
			return true;
	return false;
}

enum line_kind address_line_parse(const struct address_syntax *syntax, struct sj_text text,
				  struct address_line *line)
{
	struct sj_text columns[MAX_COLUMNS];
	size_t count = split(text, columns);
	*line = (struct address_line){0};
	if (!count)
		return LINE_EMPTY;
	bool addr_first = count == 1 || syntax->addr_first;
	const char *return_at = memchr(columns[0].at, '\r', (size_t)(text.end - columns[0].at));
	if (count > 1 && return_at &&
	    (return_at < columns[1].at || (count > MAX_COLUMNS && text.end - return_at > 2)))
		line->fault = "lines end in a lone CR; save the file with LF or CRLF";
	else if (count > MAX_COLUMNS || (syntax->by_build_id && count == 1))
		line->fault = syntax->by_build_id ? "expected BUILD-ID ADDRESS"
						  : "expected ADDRESS, or PID ADDRESS";
	else if (count == 2)
		line->fault = parse_owner(syntax, columns[addr_first], line);
	else if (!syntax->addr_first && is_pid_alone(columns[0], text))
		line->fault = "a pid and a comma, but no address";
	if (line->fault)
		return LINE_BAD;
	if (syntax->by_build_id && is_dash(columns[!addr_first]))
		line->build_id = (struct sj_text){0};
	else if (!parse_addr(syntax, columns[!addr_first], &line->addr))
		line->fault = syntax->decimal ? "the address is not a decimal number of 64 bits"
					      : "the address is not a hex number of 64 bits";
	return line->fault ? LINE_BAD : LINE_ROW;
}

static bool ends_with_word(struct sj_text text, const char *word)
{
	size_t length = strlen(word);
	return sj_text_length(text) >= length && !strncasecmp(text.end - length, word, length);
}

bool address_line_is_header(struct address_syntax *syntax, struct sj_text text)
{
	struct address_line line;
	struct sj_text columns[MAX_COLUMNS];
	if (address_line_parse(syntax, text, &line) != LINE_BAD)
		return false;
	// A damaged first row must keep its place. Rows start with a digit, or hold a long number.
	size_t count = split(text, columns), run = 0;
	for (const char *at = text.at; at < text.end && run < 8; at++)
		run = sj_digit_values[(uint8_t)*at] ? run + 1 : 0;
	if (run == 8 || (*columns[0].at >= '0' && *columns[0].at <= '9') ||
	    memchr(text.at, '\0', sj_text_length(text)))
		return false;
	const char *return_at = memchr(text.at, '\r', sj_text_length(text));
	if (return_at && text.end - return_at > 2)
		return false;
	syntax->addr_first =
		count == 2 && ends_with_word(columns[1], "id") && !ends_with_word(columns[0], "id");
	return true;
}
