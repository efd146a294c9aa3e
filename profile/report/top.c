// Ranking a table's rows, and laying them out.
#include "profile/report/top.h"

#include <inttypes.h>

#include "base/escape.h"
#include "base/limits.h"
#include "profile/report/top_rows.h"

enum {
	// The widest that a column gets, unless it is the last. A longer text pushes the rest of
	// its row along.
	WIDEST_FILE = 28,
	WIDEST_TEXT = 60,
	GAP = 2,
};

struct line {
	uint64_t rank, second_rank; // the highest come first
	const struct sj_top_row *row;
	const char *cells[SYMJET_MAX_KEYS + 2]; // up to a NULL
};

struct table {
	struct sj_report *report;
	struct sj_top_keys keys;
	struct sj_top_rows rows;
	SJ_VEC(struct line) lines;
	int digits, widths[SYMJET_MAX_KEYS + 1];
	sj_bytes out;
};

static void table_deinit(struct table *table)
{
	sj_top_keys_deinit(&table->keys);
	sj_top_rows_deinit(&table->rows);
	free(table->lines.at);
	free(table->out.at);
}

static bool is_by_total(const struct sj_report *report)
{
	return report->options.options & SYMJET_REPORT_BY_TOTAL || sj_focus_of(&report->options);
}

// The row's weights by era: total or self, whichever the table is sorted by.
static const uint64_t *compared(const struct sj_report *report, const struct sj_top_row *row)
{
	return is_by_total(report) ? row->total : row->self;
}

static struct line ranked(const struct sj_report *report, const struct sj_top_row *row)
{
	uint64_t now = compared(report, row)[SJ_CURRENT],
		 before = sj_scaled_baseline(report, compared(report, row)[SJ_BASELINE]);
	if (report->options.baseline)
		return (struct line){SJ_MAX(now, before) - SJ_MIN(now, before), now, .row = row};
	return (struct line){now,
			     is_by_total(report) ? row->self[SJ_CURRENT] : row->total[SJ_CURRENT],
			     .row = row};
}

static int compare_lines(const void *a, const void *b)
{
	const struct line *left = a, *right = b;
	if (left->rank != right->rank)
		return SJ_ORDER(right->rank, left->rank);
	int order = SJ_ORDER(right->second_rank, left->second_rank);
	for (size_t i = 0; !order && left->cells[i]; i++)
		order = left->cells[i] == right->cells[i] ? 0
							  : strcmp(left->cells[i], right->cells[i]);
	return order;
}

static enum symjet_result make_lines(struct table *table)
{
	struct sj_report *report = table->report;
	SJ_TRY_ALLOC(sj_vec_reserve(&table->lines, table->rows.list.count));
	SJ_EACH (row, &table->rows.list) {
		struct line line = ranked(report, row);
		if (report->options.baseline && !line.rank && !line.second_rank)
			continue;
		for (size_t i = 0; i < table->keys.column_count; i++)
			SJ_TRY(sj_top_cell(&table->keys, table->keys.columns[i], row->place,
					   row->thread, &line.cells[i]));
		table->lines.at[table->lines.count++] = line;
	}
	sj_vec_sort(&table->lines, compare_lines);
	if (report->options.limit && table->lines.count > report->options.limit) {
		report->left_out = table->lines.count - report->options.limit;
		table->lines.count = report->options.limit;
	}
	return SYMJET_OK;
}

static const char *title_of(enum symjet_key key)
{
	static const char *const titles[] = {
		[SYMJET_KEY_SYMBOL] = "symbol", [SYMJET_KEY_FUNCTION] = "function",
		[SYMJET_KEY_LINE] = "line",     [SYMJET_KEY_DSO] = "dso",
		[SYMJET_KEY_COMM] = "command",  [SYMJET_KEY_PID] = "pid",
		[SYMJET_KEY_TID] = "tid"};
	return titles[key];
}

static void measure(struct table *table)
{
	const struct sj_report *report = table->report;
	uint64_t most = SJ_MAX(sj_total_of(report, SJ_CURRENT), sj_total_of(report, SJ_BASELINE));
	for (table->digits = 1; most /= 10;)
		table->digits++;
	table->digits =
		SJ_MAX(table->digits, (int)strlen(report->options.baseline ? "before" : "total"));
	for (size_t i = 0; i + 1 < table->keys.column_count; i++) {
		enum symjet_key key = table->keys.columns[i];
		size_t width = strlen(title_of(key));
		SJ_EACH (line, &table->lines)
			width = SJ_MAX(width,
				       strnlen(line->cells[i],
					       key == SYMJET_KEY_DSO ? WIDEST_FILE : WIDEST_TEXT));
		table->widths[i] = (int)width + GAP;
	}
}

static bool put_cells(struct table *table, const char *const *cells)
{
	sj_bytes *out = &table->out;
	for (size_t i = 0; cells[i]; i++) {
		size_t start = out->count;
		if (!sj_append_escaped(out, *cells[i] ? cells[i] : "-", SJ_ESCAPE_TEXT))
			return false;
		size_t used = out->count - start,
		       blanks = SJ_MAX((size_t)table->widths[i], used + GAP) - used;
		if (!sj_vec_reserve(out, blanks))
			return false;
		memset(out->at + out->count, ' ', blanks);
		out->count += cells[i + 1] ? blanks : 0;
	}
	return sj_bytes_append(out, "\n", 1);
}

static double percent(double part, uint64_t whole)
{
	return whole ? 100 * part / (double)whole : 0;
}

static bool put_totals(struct table *table, enum sj_era era)
{
	const struct sj_report *report = table->report;
	const char *event = sj_event_name(report->dictionary, report->event);
	sj_bytes *out = &table->out;
	return sj_append_format(out, "# %s%" PRIu64 " sample%s%s",
				!report->options.baseline ? ""
				: era == SJ_BASELINE      ? "before: "
							  : "after:  ",
				report->totals[era].samples,
				report->totals[era].samples == 1 ? "" : "s",
				*event ? " of " : "") &&
	       sj_append_escaped(out, event, SJ_ESCAPE_TEXT) &&
	       (!sj_weighs_periods(report) ||
		sj_append_format(out, ", with a total period of %" PRIu64,
				 report->totals[era].period)) &&
	       sj_append_format(out, "\n");
}

static bool put_focus(struct table *table)
{
	const struct sj_report *report = table->report;
	sj_bytes *out = &table->out;
	return sj_append_format(out, "# %s of ",
				report->options.callers_of ? "callers" : "callees") &&
	       sj_append_escaped(out, sj_focus_of(&report->options), SJ_ESCAPE_TEXT) &&
	       (table->keys.focus_count == 1 ||
		sj_append_format(out, " (%zu functions)", table->keys.focus_count)) &&
	       sj_append_format(out, ", with a total of %.2f%%\n",
				percent((double)table->rows.focus[SJ_CURRENT],
					sj_total_of(report, SJ_CURRENT)));
}

static bool put_heading(struct table *table)
{
	const struct sj_report *report = table->report;
	const char *titles[SYMJET_MAX_KEYS + 2] = {0};
	for (size_t i = 0; i < table->keys.column_count; i++)
		titles[i] = title_of(table->keys.columns[i]);
	bool compares = report->options.baseline;
	if ((compares && !put_totals(table, SJ_BASELINE)) || !put_totals(table, SJ_CURRENT) ||
	    (table->keys.focus_count && !put_focus(table)))
		return false;
	if (!compares)
		return sj_append_format(&table->out, "# self%%  total%%  %*s  %*s  ", table->digits,
					"self", table->digits, "total") &&
		       put_cells(table, titles);
	return sj_append_format(
		       &table->out,
		       "# each row's %s weight, and its change as a share of the whole before%s\n"
		       "#  change    ratio  %*s  %*s  ",
		       is_by_total(report) ? "total" : "own",
		       report->options.options & SYMJET_REPORT_NORMALIZE
			       ? ", which is scaled to that after"
			       : "",
		       table->digits, "before", table->digits, "after") &&
	       put_cells(table, titles);
}

static bool put_change(struct table *table, const struct sj_top_row *row)
{
	const struct sj_report *report = table->report;
	uint64_t now = compared(report, row)[SJ_CURRENT],
		 before = sj_scaled_baseline(report, compared(report, row)[SJ_BASELINE]),
		 whole = sj_scaled_baseline(report, sj_total_of(report, SJ_BASELINE));
	sj_bytes *out = &table->out;
	return sj_append_format(out, "%+8.2f%% ", percent((double)now - (double)before, whole)) &&
	       (before && now ? sj_append_format(out, "%7.2fx", (double)now / (double)before)
			      : sj_append_format(out, "%8s", now ? "new" : "gone")) &&
	       sj_append_format(out, "  %*" PRIu64 "  %*" PRIu64 "  ", table->digits, before,
				table->digits, now);
}

static bool put_weights(struct table *table, const struct sj_top_row *row)
{
	uint64_t whole = sj_total_of(table->report, SJ_CURRENT), self = row->self[SJ_CURRENT],
		 total = row->total[SJ_CURRENT];
	return sj_append_format(&table->out, "%6.2f%% %6.2f%%  %*" PRIu64 "  %*" PRIu64 "  ",
				percent((double)self, whole), percent((double)total, whole),
				table->digits, self, table->digits, total);
}

enum symjet_result sj_write_top(struct sj_report *report)
{
	SJ_AUTO(table_deinit) struct table table = {.report = report};
	SJ_TRY(sj_top_keys_init(&table.keys, report));
	SJ_TRY(sj_top_rows_init(&table.rows, &table.keys));
	SJ_TRY(make_lines(&table));
	measure(&table);
	SJ_TRY_ALLOC(put_heading(&table));
	SJ_EACH (line, &table.lines) {
		SJ_TRY_ALLOC(
			(report->options.baseline ? put_change : put_weights)(&table, line->row) &&
			put_cells(&table, line->cells));
		SJ_TRY(sj_report_flush(report, &table.out, 64 * SJ_KIB));
	}
	return sj_report_flush(report, &table.out, 0);
}
