#include "cli/report_flame.h"

#include <inttypes.h>

#include "base/limits.h"
#include "cli/flame_page.h"
#include "cli/labels.h"
#include "cli/output.h"

enum {
	TOP_SPACE = 58,
	BOTTOM_SPACE = 30,
	SPAN = FLAME_WIDTH - 2 * FLAME_MARGIN,
	// Frames narrower than this fraction of the whole are left out, or the file
	// would grow with the number of distinct stacks.
	NARROWEST = 20000,
};

enum colour {
	USER,
	KERNEL,
	JIT,
	PLAIN
};

static const struct {
	const char *name;
	int hue, saturation;
} palette[] = {[USER] = {"user", 14, 90},
	       [KERNEL] = {"kernel", 196, 70},
	       [JIT] = {"JIT", 96, 55},
	       [PLAIN] = {"unknown", 0, 0}};

// Row 0 is the whole profile, and row 1 the command where there are commands.
struct box {
	uint64_t start, weight;
	size_t row;
	const char *name, *file;
	enum colour colour;
};

struct graph {
	const struct profile *profile;
	size_t first_row; // of functions
	uint32_t *ranks;  // of functions, by name
	SJ_VEC(const struct tally *) stacks;
	SJ_VEC(struct box) open, closed;
	size_t rows;
};

static void graph_deinit(struct graph *graph)
{
	free(graph->ranks);
	free(graph->stacks.at);
	free(graph->open.at);
	free(graph->closed.at);
}

static int compare_functions(const void *a, const void *b, void *profile)
{
	const struct profile_function *left = profile_function(profile, *(const uint32_t *)a),
				      *right = profile_function(profile, *(const uint32_t *)b);
	const struct profile_file *left_file = profile_file(profile, left->file),
				  *right_file = profile_file(profile, right->file);
	int order = strcmp(left->name, right->name);
	order = order ? order : strcmp(left_file->name, right_file->name);
	return order ? order : SJ_ORDER(left_file->kind, right_file->kind);
}

// The function `level` calls from the outermost.
static uint32_t function_at(const struct tally *tally, size_t level)
{
	return stack_of(tally)->frames[stack_depth(tally) - 1 - level];
}

static size_t shared_levels(const struct tally *a, const struct tally *b)
{
	size_t level = 0, most = SJ_MIN(stack_depth(a), stack_depth(b));
	while (level < most && function_at(a, level) == function_at(b, level))
		level++;
	return level;
}

static int compare_stacks(const void *a, const void *b, void *ranks)
{
	const struct tally *left = *(const struct tally *const *)a,
			   *right = *(const struct tally *const *)b;
	int order = strcmp(stack_of(left)->comm, stack_of(right)->comm);
	if (order)
		return order;
	size_t level = shared_levels(left, right);
	if (level == stack_depth(left) || level == stack_depth(right))
		return SJ_ORDER(stack_depth(right), stack_depth(left));
	return SJ_ORDER(((uint32_t *)ranks)[function_at(left, level)],
			((uint32_t *)ranks)[function_at(right, level)]);
}

static bool sort_stacks(struct graph *graph)
{
	const struct profile *profile = graph->profile;
	size_t count = profile->functions.list.count;
	SJ_AUTO_FREE uint32_t *by_name = calloc(count + 1, sizeof *by_name);
	if (!by_name || !(graph->ranks = calloc(count + 1, sizeof *graph->ranks)) ||
	    !sj_vec_reserve(&graph->stacks, profile->stacks.count + 1))
		return false;
	for (uint32_t i = 0; i < count; i++)
		by_name[i] = i;
	qsort_r(by_name, count, sizeof *by_name, compare_functions, (void *)profile);
	for (uint32_t i = 0; i < count; i++)
		graph->ranks[by_name[i]] = i;
	SJ_EACH (tally, &profile->stacks)
		graph->stacks.at[graph->stacks.count++] = *tally;
	qsort_r(graph->stacks.at, graph->stacks.count, sizeof(struct tally *), compare_stacks,
		graph->ranks);
	return true;
}

static bool close_boxes(struct graph *graph, size_t keep, uint64_t end)
{
	while (graph->open.count > keep) {
		struct box box = graph->open.at[--graph->open.count];
		box.weight = end - box.start;
		if (box.row && (!box.weight || box.weight < graph->profile->weight / NARROWEST))
			continue;
		graph->rows = SJ_MAX(graph->rows, box.row + 1);
		if (!sj_vec_push(&graph->closed, box))
			return false;
	}
	return true;
}

static struct box box_of(const struct graph *graph, const struct tally *tally, size_t row,
			 uint64_t start)
{
	if (row < graph->first_row)
		return (struct box){start, 0, row, stack_of(tally)->comm, "command", PLAIN};
	const struct profile_function *function =
		profile_function(graph->profile, function_at(tally, row - graph->first_row));
	const struct profile_file *file = profile_file(graph->profile, function->file);
	bool in_kernel = file->kind == SYMJET_DSO_KERNEL || file->kind == SYMJET_DSO_MODULE ||
			 file->kind == SYMJET_DSO_BPF;
	enum colour colour = in_kernel                              ? KERNEL
			     : file->kind == SYMJET_DSO_JIT         ? JIT
			     : strcmp(function->name, UNKNOWN_NAME) ? USER
								    : PLAIN;
	return (struct box){start, 0, row, function->name, file->name, colour};
}

// In sorted order, a box is a run of stacks that agree up to its row.
static bool lay_out(struct graph *graph)
{
	uint64_t at = 0;
	const struct tally *before = NULL;
	if (!sj_vec_push(&graph->open, (struct box){.name = "all", .file = "", .colour = PLAIN}))
		return false;
	SJ_EACH (tally, &graph->stacks) {
		bool same_command =
			before && !strcmp(stack_of(before)->comm, stack_of(*tally)->comm);
		if (!close_boxes(graph,
				 same_command ? graph->first_row + shared_levels(before, *tally)
					      : 1,
				 at))
			return false;
		for (size_t row = graph->open.count; row < graph->first_row + stack_depth(*tally);
		     row++)
			if (!sj_vec_push(&graph->open, box_of(graph, *tally, row, at)))
				return false;
		at += stack_weight(graph->profile, *tally);
		before = *tally;
	}
	return close_boxes(graph, 0, at);
}

static bool put_fill(sj_bytes *out, enum colour colour, const char *name)
{
	uint64_t hash = tally_hash(name, strlen(name));
	return sj_append_format(out, " fill=\"hsl(%d,%d%%,%d%%)\"/>",
				palette[colour].hue + (int)(hash % 28), palette[colour].saturation,
				(colour == PLAIN ? 76 : 62) + (int)(hash / 28 % 10));
}

// As much of the name as fits, cut between characters.
static bool put_caption(sj_bytes *out, const char *name, double width)
{
	size_t fit = width < 6 + 3 * FLAME_LETTER ? 0 : (size_t)((width - 6) / FLAME_LETTER),
	       length = strnlen(name, fit + 1);
	bool cut = length > fit;
	if (!fit)
		return true;
	for (length = cut ? fit - 1 : length; length && (name[length] & 0xc0) == 0x80;)
		length--;
	if (!sj_vec_reserve(out, SJ_ESCAPED_MAX(length)))
		return false;
	out->count =
		(size_t)(sj_escape(out->at + out->count, name, length, SJ_ESCAPE_XML) - out->at);
	return !cut || sj_append_format(out, "&#8230;");
}

static bool put_box(const struct graph *graph, const struct box *box, sj_bytes *out)
{
	const struct profile *profile = graph->profile;
	double whole = profile->weight ? (double)profile->weight : 1,
	       x = FLAME_MARGIN + SPAN * (double)box->start / whole,
	       width = SPAN * (double)box->weight / whole;
	size_t y = TOP_SPACE + (graph->rows - 1 - box->row) * FLAME_ROW;
	return sj_append_format(out,
				"<g class=\"%s\" data-start=\"%" PRIu64 "\" data-weight=\"%" PRIu64
				"\"><title>",
				palette[box->colour].name, box->start, box->weight) &&
	       sj_append_escaped(out, box->name, SJ_ESCAPE_XML) &&
	       sj_append_format(out, "\n%" PRIu64 " %s, %.2f%%\n", box->weight,
				profile->options->by_period ? "in period" : "samples",
				100 * (double)box->weight / whole) &&
	       sj_append_escaped(out, box->file, SJ_ESCAPE_XML) &&
	       sj_append_format(
		       out,
		       "</title><rect x=\"%.2f\" y=\"%zu\" width=\"%.2f\" height=\"%d\" rx=\"2\"",
		       x, y, width, FLAME_ROW - 1) &&
	       put_fill(out, box->colour, box->name) &&
	       sj_append_format(out, "<text x=\"%.2f\" y=\"%zu\">", x + 3, y + 12) &&
	       put_caption(out, box->name, width) && sj_append_format(out, "</text></g>\n");
}

static size_t height_of(const struct graph *graph)
{
	return TOP_SPACE + graph->rows * FLAME_ROW + BOTTOM_SPACE;
}

static bool put_start(const struct graph *graph, sj_bytes *out)
{
	return sj_append_format(out,
				"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
				"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" "
				"height=\"%zu\" viewBox=\"0 0 %d %zu\">\n<style>\n%s</style>\n"
				"<rect fill=\"#fff\" width=\"100%%\" height=\"100%%\"/>\n"
				"<g id=\"frames\">\n",
				FLAME_WIDTH, height_of(graph), FLAME_WIDTH, height_of(graph),
				flame_style);
}

// The header and footer come after the frames, to cover those that scroll beneath them.
static bool put_header(const struct profile *profile, sj_bytes *out)
{
	bool ok = sj_append_format(out,
				   "</g>\n<g id=\"header\">\n"
				   "<rect fill=\"#fff\" width=\"100%%\" height=\"%d\"/>\n"
				   "<text id=\"heading\" x=\"%d\" y=\"24\">%" PRIu64 " samples%s",
				   TOP_SPACE - 2, FLAME_MARGIN, profile->samples,
				   profile->event_type ? " of " : "") &&
		  sj_append_escaped(out, profile->event_type ? profile->event_type : "",
				    SJ_ESCAPE_XML) &&
		  sj_append_format(out, "</text>\n");
	for (enum colour colour = USER; ok && colour <= PLAIN; colour++) {
		int x = FLAME_MARGIN + 80 * (int)colour;
		ok = sj_append_format(out, "<rect x=\"%d\" y=\"35\" width=\"12\" height=\"12\"",
				      x) &&
		     put_fill(out, colour, "") &&
		     sj_append_format(out, "<text x=\"%d\" y=\"45\">%s</text>\n", x + 17,
				      palette[colour].name);
	}
	return ok &&
	       sj_append_format(
		       out,
		       "<text id=\"reset\" class=\"hidden\" x=\"400\" y=\"45\">reset zoom</text>\n"
		       "<foreignObject x=\"%d\" y=\"8\" width=\"260\" height=\"26\"><input "
		       "xmlns=\"http://www.w3.org/1999/xhtml\" id=\"search\" placeholder=\"search: "
		       "text or regular expression\"/></foreignObject>\n"
		       "<text id=\"matched\" x=\"%d\" y=\"48\" text-anchor=\"end\"></text>\n</g>\n",
		       FLAME_MARGIN + SPAN - 260, FLAME_MARGIN + SPAN);
}

static bool put_footer(const struct graph *graph, sj_bytes *out)
{
	return sj_append_format(out,
				"<g id=\"footer\">\n"
				"<rect fill=\"#fff\" y=\"%zu\" width=\"100%%\" height=\"%d\"/>\n"
				"<text id=\"details\" x=\"%d\" y=\"%zu\"></text>\n</g>\n"
				"<script><![CDATA[\n%s]]></script>\n</svg>\n",
				height_of(graph) - BOTTOM_SPACE, BOTTOM_SPACE, FLAME_MARGIN,
				height_of(graph) - 10, flame_script);
}

enum symjet_result write_flame_graph(const struct profile *profile)
{
	SJ_AUTO(graph_deinit)
	struct graph graph = {.profile = profile, .first_row = profile->event_type ? 2 : 1};
	SJ_AUTO_FREE sj_bytes out = {0};
	SJ_TRY_ALLOC(sort_stacks(&graph) && lay_out(&graph) && put_start(&graph, &out));
	SJ_EACH (box, &graph.closed) {
		SJ_TRY_ALLOC(put_box(&graph, box, &out));
		output_flush(&out, 64 * SJ_KIB);
	}
	SJ_TRY_ALLOC(put_header(profile, &out) && put_footer(&graph, &out));
	output_flush(&out, 0);
	return SYMJET_OK;
}
