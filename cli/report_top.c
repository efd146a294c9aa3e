#include "cli/report_top.h"

#include <inttypes.h>

#include "base/escape.h"
#include "base/limits.h"
#include "cli/output.h"

enum {
	ROWS_ON_TERMINAL = 40,
	WIDEST_DSO = 28
};

struct row {
	uint64_t self, total;
	const char *name, *dso; // the second only beside a symbol
	size_t last_stack;      // so that recursion counts once
};

typedef SJ_VEC(struct row) row_list;

static bool count_functions(const struct profile *profile, row_list *rows)
{
	bool by_symbol = profile->options->grouping == BY_SYMBOL;
	for (size_t i = 0; i < profile->functions.list.count; i++) {
		const struct profile_function *function = profile_function(profile, i);
		const char *file = profile_file(profile, function->file)->name,
			   *slash = strrchr(file, '/');
		if (!sj_vec_push(rows, (struct row){.name = by_symbol ? function->name : file,
						    .dso = !by_symbol ? ""
							   : slash    ? slash + 1
								      : file}))
			return false;
	}
	for (size_t i = 0; rows->count && i < profile->stacks.count; i++) {
		const struct tally *tally = profile->stacks.at[i];
		uint64_t weight = stack_weight(profile, tally);
		rows->at[stack_of(tally)->frames[0]].self += weight;
		for (size_t depth = 0; depth < stack_depth(tally); depth++) {
			struct row *row = &rows->at[stack_of(tally)->frames[depth]];
			row->total += row->last_stack == i + 1 ? 0 : weight;
			row->last_stack = i + 1;
		}
	}
	return true;
}

static bool count_commands(const struct profile *profile, row_list *rows)
{
	SJ_EACH (tally, &profile->stacks) {
		uint64_t weight = stack_weight(profile, *tally);
		if (!sj_vec_push(rows, (struct row){weight, weight, stack_of(*tally)->comm, "", 1}))
			return false;
	}
	return true;
}

static int compare_by_total(const void *a, const void *b)
{
	const struct row *left = a, *right = b;
	if (left->total != right->total || left->self != right->self)
		return left->total != right->total ? SJ_ORDER(right->total, left->total)
						   : SJ_ORDER(right->self, left->self);
	int order = strcmp(left->name, right->name);
	return order ? order : strcmp(left->dso, right->dso);
}

static int compare_by_self(const void *a, const void *b)
{
	const struct row *left = a, *right = b;
	return left->self != right->self ? SJ_ORDER(right->self, left->self)
					 : compare_by_total(a, b);
}

static bool put_heading(const struct profile *profile, int digits, int dso_width, sj_bytes *out)
{
	static const char *const keys[] = {
		[BY_SYMBOL] = "symbol", [BY_DSO] = "dso", [BY_COMM] = "command"};
	return sj_append_format(out, "# %" PRIu64 " samples%s", profile->samples,
				profile->event_type ? " of " : "") &&
	       sj_append_escaped(out, profile->event_type ? profile->event_type : "",
				 SJ_ESCAPE_TEXT) &&
	       (!profile->options->by_period ||
		sj_append_format(out, ", with a total period of %" PRIu64, profile->weight)) &&
	       sj_append_format(out, "\n# self%%  total%%  %*s  %*s  %-*s%s\n", digits, "self",
				digits, "total", dso_width, dso_width ? "dso" : "",
				keys[profile->options->grouping]);
}

static bool put_row(const struct profile *profile, const struct row *row, int digits, int dso_width,
		    sj_bytes *out)
{
	double scale = profile->weight ? 100 / (double)profile->weight : 0;
	if (!sj_append_format(out, "%6.2f%% %6.2f%%  %*" PRIu64 "  %*" PRIu64 "  ",
			      (double)row->self * scale, (double)row->total * scale, digits,
			      row->self, digits, row->total))
		return false;
	size_t column = out->count;
	if (dso_width &&
	    !(sj_append_escaped(out, row->dso, SJ_ESCAPE_TEXT) &&
	      sj_append_format(out, "%*s", SJ_MAX(dso_width - (int)(out->count - column), 2), "")))
		return false;
	return sj_append_escaped(out, row->name, SJ_ESCAPE_TEXT) && sj_append_format(out, "\n");
}

enum symjet_result write_top(const struct profile *profile)
{
	const struct options *options = profile->options;
	SJ_AUTO_FREE row_list rows = {0};
	SJ_TRY_ALLOC(
		(options->grouping == BY_COMM ? count_commands : count_functions)(profile, &rows));
	size_t count = 0;
	SJ_EACH (row, &rows)
		if (row->last_stack) // else it belongs to another event type
			rows.at[count++] = *row;
	rows.count = count;
	sj_vec_sort(&rows, options->by_total ? compare_by_total : compare_by_self);
	if (options->has_limit ? options->limit : output_is_terminal())
		count = SJ_MIN(count, options->has_limit ? options->limit : ROWS_ON_TERMINAL);

	int digits = sizeof "total" - 1,
	    dso_width = options->grouping == BY_SYMBOL ? (int)sizeof "dso " : 0;
	for (uint64_t rest = profile->weight / 100000; rest; rest /= 10)
		digits++;
	for (size_t i = 0; dso_width && i < count; i++)
		dso_width = SJ_MAX(dso_width, (int)strnlen(rows.at[i].dso, WIDEST_DSO) + 2);
	SJ_AUTO_FREE sj_bytes out = {0};
	SJ_TRY_ALLOC(put_heading(profile, digits, dso_width, &out));
	for (size_t i = 0; i < count; i++) {
		SJ_TRY_ALLOC(put_row(profile, &rows.at[i], digits, dso_width, &out));
		output_flush(&out, 64 * SJ_KIB);
	}
	SJ_TRY_ALLOC(count == rows.count ||
		     sj_append_format(&out, "# %zu more rows; --limit 0 shows all\n",
				      rows.count - count));
	output_flush(&out, 0);
	return SYMJET_OK;
}
