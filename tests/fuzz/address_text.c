// Lines of addresses in every syntax, and the input as a name in every style of escape.
#include "cli/address_text.h"

#include <inttypes.h>

#include "fuzz/escaped.h"
#include "fuzz/target.h"

// A row that is written plainly must be read back as the same row.
static void check_row(struct address_syntax syntax, const struct address_line *row)
{
	struct symjet_build_id id;
	size_t digits = sj_text_length(row->build_id);
	REQUIRE(!digits || symjet_build_id_parse(row->build_id.at, digits, &id));
	REQUIRE(syntax.by_build_id ? !row->has_pid : !digits);

	char owner[2 * SYMJET_BUILD_ID_MAX + 1] = "-", text[sizeof owner + 32];
	if (digits)
		symjet_build_id_format(&id, owner);
	else if (row->has_pid)
		sprintf(owner, "%" PRIu32, row->pid);
	sprintf(text, syntax.decimal ? "%s %" PRIu64 : "%s %" PRIx64, owner, row->addr);
	struct address_line again;
	syntax.addr_first = false;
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
	REQUIRE(!address_line_is_header(&syntax, text) || kind == LINE_BAD);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	for (size_t at = 0, length; at < size; at += length + 1) {
		const uint8_t *newline = memchr(data + at, '\n', size - at);
		length = newline ? (size_t)(newline - data) - at : size - at;
		// A copy of its own, so that reading past the line is caught.
		SJ_AUTO_FREE char *line = malloc(SJ_MAX(length, 1));
		REQUIRE(line);
		memcpy(line, data + at, length);
		for (unsigned bits = 0; bits < 8; bits++)
			check_line((struct address_syntax){bits & 1, bits & 2, bits & 4},
				   (struct sj_text){line, line + length});
	}
	check_escapes((const char *)data, size);
	return 0;
}
