// Cutting a line of a table into its cells.
#pragma once

#include "base/text.h"

// As a separator: any run of blanks.
#define BLANKS '\0'

struct cells {
	struct sj_text rest;
	char separator;
	bool has_ended;
	bool has_open_quote; // some cell so far opened a quote and did not close it
};

// Gives the line's first tab, semicolon or bar outside quotes. A comma counts only if there is none
// of those, since names often hold commas. Failing all four, gives BLANKS.
char separator_of(struct sj_text line);

// Gives a cell without its quotes, the blanks around it, or a comment at its end.
bool next_cell(struct cells *cells, struct sj_text *cell);

// A line such as ----+---- or |:--|, with which a table is drawn.
bool is_rule(struct sj_text line);

// Where a formula has failed, a spreadsheet saves #N/A, #REF!, #NAME?, #DIV/0! or the like.
bool starts_with_formula_error(struct sj_text line);
