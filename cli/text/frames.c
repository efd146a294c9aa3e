#include "cli/text/frames.h"

#include <ctype.h>

static const char *find(struct sj_text text, const char *part)
{
	return memmem(text.at, sj_text_length(text), part, strlen(part));
}

static const char *find_last(struct sj_text text, const char *part)
{
	const char *last = NULL;
	for (const char *at; (at = find(text, part)); text.at = at + 1)
		last = at;
	return last;
}

// Removes `before`, a hex number and `after` from the end of the text. `before` ends in 0x.
static bool drop_number(struct sj_text *text, const char *before, const char *after,
			uint64_t *value)
{
	const char *start = find_last(*text, before);
	if (!start)
		return false;
	struct sj_text rest = {start + strlen(before) - strlen("0x"), text->end};
	uint64_t number;
	if (!sj_text_hex(&rest, &number) || !sj_text_take(&rest, after) || rest.at < rest.end)
		return false;
	*value = number;
	text->end = start;
	return true;
}

static bool take_frame_number(struct sj_text *text, uint64_t *number)
{
	if (!sj_text_take(text, "#") || !sj_text_decimal(text, number))
		return false;
	sj_text_take(text, ":");
	return sj_text_blanks(text);
}

// Whether the text after "#7" is only a number, as in "#7 11000 # hot". That is no frame, but a row
// with a pid that has been commented out.
static bool is_bare_number(struct sj_text text)
{
	uint64_t number;
	if (sj_text_take(&text, "0x") || !sj_text_hex(&text, &number))
		return false;
	sj_text_blanks(&text);
	return text.at == text.end || *text.at == '#';
}

bool is_numbered_frame(struct sj_text text)
{
	uint64_t number;
	return take_frame_number(&text, &number) && text.at < text.end && !is_bare_number(text);
}

// A sanitizer's frame ends in (FILE+0xOFFSET), and then perhaps (BuildId: HEX).
static bool read_module(struct sj_text text, struct address_line *line)
{
	static const char tag[] = " (BuildId: ";
	struct sj_text id = {0};
	struct symjet_build_id parsed;
	const char *tagged = find_last(text, tag);
	if (tagged) {
		id = (struct sj_text){tagged + strlen(tag), text.end};
		text.end = tagged;
		if (!sj_text_drop(&id, ")") ||
		    !symjet_build_id_parse(id.at, sj_text_length(id), &parsed))
			return false;
	}
	uint64_t offset;
	if (!drop_number(&text, "+0x", ")", &offset))
		return false;
	// A path may hold parentheses, and so may the function before it.
	const char *open = find_last(text, " (/");
	open = open ? open : find_last(text, " (");
	if (!open || open + 2 == text.end)
		return false;
	*line = (struct address_line){offset, .build_id = id, .file = {open + 2, text.end}};
	return true;
}

// A sanitizer ends a frame with a bare FILE:LINE, where gdb puts "at" or "from" before the file.
static bool is_from_gdb(struct sj_text text)
{
	bool has_arguments = find(text, " (") && !find(text, " (<unknown module>)");
	return has_arguments && (find(text, ") at ") || find(text, ") from ") ||
				 !isdigit((unsigned char)text.end[-1]));
}

// gdb prints return addresses, and is recognised by a function's arguments. A sanitizer prints
// addresses that it has already stepped back into the call.
const char *read_numbered_frame(struct sj_text text, struct address_line *line)
{
	uint64_t number = 0;
	if (read_module(text, line))
		return NULL;
	take_frame_number(&text, &number);
	if (find(text, "0x") != text.at)
		return read_glibc_frame(text, line) ? NULL
						    : "no address follows the frame's number";
	struct sj_text word = sj_text_word(&text);
	if (!sj_text_hex(&word, &line->addr) || word.at < word.end)
		return "the address is not a hex number of 64 bits";
	line->is_return = number && is_from_gdb(text);
	return NULL;
}

bool is_signal_frame(struct sj_text text)
{
	return find(text, "<signal handler called>") || find(text, "<function called from gdb>") ||
	       find(text, "(__kernel_rt_sigreturn+") || find(text, "(__kernel_sigreturn+");
}

// Between the parentheses is SYMBOL+0xOFFSET or +0xOBJDUMP; in a program at a fixed address,
// perhaps nothing. An offset of zero may lack its 0x.
bool read_glibc_frame(struct sj_text text, struct address_line *line)
{
	struct address_line frame = {0};
	if (text.end[-1] != ']' || !drop_number(&text, "[0x", "]", &frame.runtime_addr))
		return false;
	bool is_apart = sj_text_drop(&text, " ");
	const char *open = find_last(text, "(");
	frame.addr = frame.runtime_addr;
	bool is_at_start = open && sj_text_drop(&text, "+0)");
	if (is_at_start || (open && drop_number(&text, "+0x", ")", &frame.addr))) {
		frame.addr = is_at_start ? 0 : frame.addr;
		frame.symbol = (struct sj_text){open + 1, text.end};
		text.end = open;
	} else if (!sj_text_drop(&text, "()") && is_apart && !find(text, "/")) {
		return false;
	}
	// No call returns to a function's start, but a signal can strike there.
	frame.is_return = frame.addr != 0;
	frame.file = text;
	if (text.at == text.end || frame.symbol.at > frame.symbol.end)
		return false;
	*line = frame;
	return true;
}

bool find_kernel_frame(struct sj_text text, struct sj_text *word)
{
	const char *open = find(text, "[<");
	if (!open || open != find_last(text, "[<"))
		return false;
	const char *close = find((struct sj_text){open, text.end}, ">]");
	*word = (struct sj_text){open, close ? close + 2 : text.end};
	return true;
}
