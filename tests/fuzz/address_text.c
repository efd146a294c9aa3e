// Lines of addresses in every syntax, and the input as a name in every style of escape.
#include <inttypes.h>

#include "cli/text/heading.h"
#include "cli/text/other_kinds.h"
#include "fuzz/escaped.h"
#include "fuzz/target.h"

// A row that is written plainly must be read back as the same row.
static void check_row(struct address_syntax syntax, const struct address_line *row)
{
	struct symjet_build_id id;
	size_t digits = sj_text_length(row->build_id);
	REQUIRE(!digits || symjet_build_id_parse(row->build_id.at, digits, &id));
	if (row->file.at) {
		REQUIRE(row->file.at < row->file.end && row->symbol.at <= row->symbol.end);
		return;
	}
	REQUIRE(syntax.by_build_id ? !row->has_pid : !digits);

	char owner[2 * SYMJET_BUILD_ID_MAX + 1] = "-", text[sizeof owner + 32];
	if (digits)
		symjet_build_id_format(&id, owner);
	else if (row->has_pid)
		sprintf(owner, "%" PRIu32, row->pid);
	sprintf(text, syntax.decimal ? "%s %" PRIu64 : "%s %" PRIx64, owner, row->addr);
	struct address_line again;
	syntax = (struct address_syntax){syntax.decimal, .by_build_id = syntax.by_build_id};
	REQUIRE(address_line_parse(&syntax, sj_text_of(text), &again) == LINE_ROW);
	REQUIRE(again.addr == row->addr && again.pid == row->pid && again.has_pid == row->has_pid);
	REQUIRE(sj_text_length(again.build_id) == digits);
}

static void check_line(struct address_syntax syntax, struct sj_text text)
{
	struct address_line line;
	enum line_kind kind = address_line_parse(&syntax, text, &line);
	REQUIRE((kind == LINE_BAD) == (line.fault != NULL));
	if (kind == LINE_ROW)
		check_row(syntax, &line);
}

static void check_text(struct heading heading, struct sj_text text)
{
	struct skipped skipped = heading_read(&heading, text);
	for (size_t number = 1; text.at < text.end; number++) {
		const char *newline = memchr(text.at, '\n', sj_text_length(text));
		size_t length = (size_t)(newline - text.at);
		// A copy of its own, so that reading past the line is caught.
		SJ_AUTO_FREE char *line = malloc(SJ_MAX(length, 1));
		REQUIRE(line);
		memcpy(line, text.at, length);
		if (!skipped.fault)
			check_line(heading.syntax, (struct sj_text){line, line + length});
		skipped.bytes -= number <= skipped.lines ? length + 1 : 0;
		text.at = newline + 1;
	}
	REQUIRE(!skipped.bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const char *bytes = (const char *)data, *last = size ? memrchr(bytes, '\n', size) : NULL;
	other_kind_of((struct sj_text){bytes, bytes + size});
	for (unsigned bits = 0; last && bits < 8; bits++)
		check_text((struct heading){.syntax = {bits & 1, .by_build_id = bits & 2},
					    .space = bits & 4 ? SYMJET_SPACE_OFFSET
							      : SYMJET_SPACE_OBJDUMP},
			   (struct sj_text){bytes, last + 1});
	check_escapes(bytes, size);
	return 0;
}
