// A flame graph as one SVG file.
#include "profile/report/flame.h"

#include <inttypes.h>

#include "base/escape.h"
#include "base/limits.h"
#include "profile/report/flame_boxes.h"
#include "profile/report/flame_page.h"

enum {
	TOP_SPACE = 76,
	BOTTOM_SPACE = 30,
	SPAN = FLAME_WIDTH - 2 * FLAME_MARGIN,
	// In bytes. With the limit on boxes, these bound the file.
	LONGEST_NAME = 400,
	LONGEST_PATH = 200,
};

// MORE, LESS and SAME are for a comparison with a baseline.
enum colour {
	USER,
	KERNEL,
	JIT,
	PLAIN,
	MORE,
	LESS,
	SAME,
};

static const struct {
	const char *name;
	int hue, saturation;
} palette[] = {
	[USER] = {"user", 14, 90},   [KERNEL] = {"kernel", 196, 70}, [JIT] = {"JIT", 96, 55},
	[PLAIN] = {"unknown", 0, 0}, [MORE] = {"more", 4, 90},       [LESS] = {"less", 216, 90},
	[SAME] = {"same", 0, 0},
};

struct graph {
	const struct sj_report *report;
	struct sj_stack_names names;
	struct sj_boxes boxes;
	sj_bytes out;
};

static void graph_deinit(struct graph *graph)
{
	sj_stack_names_deinit(&graph->names);
	free(graph->boxes.list.at);
	free(graph->out.at);
}

// NULL for a command's box, and for the box of the whole profile.
static const struct sj_profile_function *function_of(const struct graph *graph,
						     const struct sj_box *box)
{
	const struct sj_dictionary *dictionary = graph->report->dictionary;
	uint32_t frame = graph->report->options.options & SYMJET_REPORT_NO_INLINES
				 ? sj_outermost(dictionary, box->frame)
				 : box->frame;
	return frame ? sj_function_at(dictionary, sj_frame_at(dictionary, frame)->function) : NULL;
}

static enum colour colour_of(const struct graph *graph, const struct sj_box *box)
{
	const struct sj_profile_function *function = function_of(graph, box);
	uint64_t before = sj_scaled_baseline(graph->report, box->baseline);
	if (graph->report->options.baseline)
		return box->weight > before ? MORE : box->weight < before ? LESS : SAME;
	if (!function)
		return PLAIN;
	enum symjet_dso_kind kind = sj_file_at(graph->report->dictionary, function->file)->kind;
	return sj_is_kernel_kind(kind)        ? KERNEL
	       : kind == SYMJET_DSO_JIT       ? JIT
	       : function->kind != SJ_UNNAMED ? USER
					      : PLAIN;
}

// The name picks the shade. In a comparison `change` does, which is 0 for none and 1 for all.
static bool put_fill(sj_bytes *out, enum colour colour, const char *name, double change)
{
	uint64_t hash = colour < MORE ? sj_hash_string(name) : 0;
	int lightness = colour < MORE ? (colour == PLAIN ? 76 : 62) + (int)(hash / 28 % 10)
				      : 93 - (int)(33 * change);
	return sj_append_format(out, " fill=\"hsl(%d,%d%%,%d%%)\"/>",
				palette[colour].hue + (int)(hash % 28), palette[colour].saturation,
				lightness);
}

// At most `most` bytes, cut between characters.
static bool put_cut(sj_bytes *out, const char *text, size_t most)
{
	size_t length = strnlen(text, most + 1);
	bool is_cut = length > most;
	for (length = is_cut ? most - 1 : length; length && (text[length] & 0xc0) == 0x80;)
		length--;
	if (!sj_vec_reserve(out, SJ_ESCAPED_MAX(length)))
		return false;
	out->count =
		(size_t)(sj_escape(out->at + out->count, text, length, SJ_ESCAPE_XML) - out->at);
	return !is_cut || sj_append_format(out, "&#8230;");
}

static bool put_change(sj_bytes *out, uint64_t before, uint64_t now)
{
	return before ? sj_append_format(out, "; %+.1f%% from %" PRIu64,
					 100 * ((double)now - (double)before) / (double)before,
					 before)
		      : sj_append_format(out, "; new");
}

static bool put_tip(struct graph *graph, const struct sj_box *box, const char *name, double share)
{
	const struct sj_report *report = graph->report;
	const struct sj_dictionary *dictionary = report->dictionary;
	const struct sj_profile_function *function = function_of(graph, box);
	const char *file =
		function   ? sj_text_at(dictionary, sj_file_at(dictionary, function->file)->name)
		: box->row ? "command"
			   : "";
	sj_bytes *out = &graph->out;
	return sj_append_format(out, "<title>") && put_cut(out, name, LONGEST_NAME) &&
	       sj_append_format(out, "\n%" PRIu64 " %s, %.2f%%", box->weight,
				sj_weighs_periods(report) ? "in period" : "samples", 100 * share) &&
	       (!report->options.baseline ||
		put_change(out, sj_scaled_baseline(report, box->baseline), box->weight)) &&
	       sj_append_format(out, "\n") && put_cut(out, file, LONGEST_PATH) &&
	       sj_append_format(out, "</title>");
}

static bool put_box(struct graph *graph, const struct sj_box *box)
{
	const char *name = box->row ? graph->names.list.at[box->name] : "all";
	double whole = (double)SJ_MAX(graph->boxes.list.at->weight, 1), now = (double)box->weight,
	       before = (double)sj_scaled_baseline(graph->report, box->baseline),
	       change = now == before ? 0 : 1 - SJ_MIN(now, before) / SJ_MAX(now, before),
	       x = FLAME_MARGIN + SPAN * (double)box->start / whole, width = SPAN * now / whole;
	size_t y = TOP_SPACE + (graph->boxes.rows - 1 - box->row) * FLAME_ROW,
	       letters = width < 6 + 3 * FLAME_LETTER ? 0 : (size_t)((width - 6) / FLAME_LETTER);
	enum colour colour = colour_of(graph, box);
	sj_bytes *out = &graph->out;
	return sj_append_format(out,
				"<g class=\"%s\" data-start=\"%" PRIu64 "\" data-weight=\"%" PRIu64
				"\">",
				palette[colour].name, box->start, box->weight) &&
	       put_tip(graph, box, name, now / whole) &&
	       sj_append_format(out,
				"<rect x=\"%.2f\" y=\"%zu\" width=\"%.2f\" height=\"%d\" rx=\"2\"",
				x, y, width, FLAME_ROW - 1) &&
	       put_fill(out, colour, name, change) &&
	       sj_append_format(out, "<text x=\"%.2f\" y=\"%zu\">", x + 3, y + 12) &&
	       (!letters || put_cut(out, name, letters)) && sj_append_format(out, "</text></g>\n");
}

static size_t height_of(const struct graph *graph)
{
	return TOP_SPACE + graph->boxes.rows * FLAME_ROW + BOTTOM_SPACE;
}

static bool put_start(struct graph *graph)
{
	return sj_append_format(&graph->out,
				"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
				"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" "
				"height=\"%zu\" viewBox=\"0 0 %d %zu\">\n<style>\n%s</style>\n"
				"<rect fill=\"#fff\" width=\"100%%\" height=\"100%%\"/>\n"
				"<g id=\"frames\">\n",
				FLAME_WIDTH, height_of(graph), FLAME_WIDTH, height_of(graph),
				sj_flame_style);
}

static bool put_notes(struct graph *graph)
{
	const struct sj_boxes *boxes = &graph->boxes;
	const struct sj_box *whole = boxes->list.at;
	sj_bytes *out = &graph->out;
	return sj_append_format(out, "<text id=\"notes\" x=\"%d\" y=\"66\">", FLAME_MARGIN) &&
	       (!boxes->left_out ||
		sj_append_format(out,
				 "Left out: %" PRIu64
				 " boxes of at most %.2g%% each, and all above them. ",
				 boxes->left_out,
				 100 * (double)boxes->widest_left_out / (double)whole->weight)) &&
	       (!boxes->gone ||
		sj_append_format(
			out, "Stacks that are gone have no box; they were %.1f%% of the baseline.",
			100 * (double)boxes->gone / (double)whole->baseline)) &&
	       sj_append_format(out, "</text>\n");
}

static bool put_legend(struct graph *graph)
{
	enum colour first = graph->report->options.baseline ? MORE : USER,
		    last = graph->report->options.baseline ? SAME : PLAIN;
	sj_bytes *out = &graph->out;
	bool ok = true;
	for (enum colour colour = first; ok && colour <= last; colour++) {
		int x = FLAME_MARGIN + 80 * (int)(colour - first);
		ok = sj_append_format(out, "<rect x=\"%d\" y=\"35\" width=\"12\" height=\"12\"",
				      x) &&
		     put_fill(out, colour, "", colour != SAME) &&
		     sj_append_format(out, "<text x=\"%d\" y=\"45\">%s</text>\n", x + 17,
				      palette[colour].name);
	}
	return ok;
}

// The header and footer come after the frames, to cover those that scroll beneath them.
static bool put_header(struct graph *graph)
{
	const struct sj_report *report = graph->report;
	const char *event = sj_event_name(report->dictionary, report->event);
	sj_bytes *out = &graph->out;
	return sj_append_format(out,
				"</g>\n<g id=\"header\">\n"
				"<rect fill=\"#fff\" width=\"100%%\" height=\"%d\"/>\n"
				"<text id=\"heading\" x=\"%d\" y=\"24\">%" PRIu64 " samples%s",
				TOP_SPACE - 2, FLAME_MARGIN, report->totals[SJ_CURRENT].samples,
				*event ? " of " : "") &&
	       sj_append_escaped(out, event, SJ_ESCAPE_XML) &&
	       (!report->options.baseline ||
		sj_append_format(out, ", against %" PRIu64 " before",
				 report->totals[SJ_BASELINE].samples)) &&
	       sj_append_format(out, "</text>\n") && put_legend(graph) && put_notes(graph) &&
	       sj_append_format(
		       out,
		       "<text id=\"reset\" class=\"hidden\" x=\"400\" y=\"45\">reset zoom</text>\n"
		       "<foreignObject x=\"%d\" y=\"8\" width=\"260\" height=\"26\"><input "
		       "xmlns=\"http://www.w3.org/1999/xhtml\" id=\"search\" placeholder=\"search: "
		       "text or regular expression\"/></foreignObject>\n"
		       "<text id=\"matched\" x=\"%d\" y=\"48\" text-anchor=\"end\"></text>\n</g>\n",
		       FLAME_MARGIN + SPAN - 260, FLAME_MARGIN + SPAN);
}

static bool put_footer(struct graph *graph)
{
	return sj_append_format(&graph->out,
				"<g id=\"footer\">\n"
				"<rect fill=\"#fff\" y=\"%zu\" width=\"100%%\" height=\"%d\"/>\n"
				"<text id=\"details\" x=\"%d\" y=\"%zu\"></text>\n</g>\n"
				"<script><![CDATA[\n%s]]></script>\n</svg>\n",
				height_of(graph) - BOTTOM_SPACE, BOTTOM_SPACE, FLAME_MARGIN,
				height_of(graph) - 10, sj_flame_script);
}

enum symjet_result sj_write_flame_graph(struct sj_report *report)
{
	SJ_AUTO(graph_deinit) struct graph graph = {.report = report};
	SJ_TRY(sj_stack_names_init(&graph.names, report));
	SJ_TRY(sj_boxes_init(&graph.boxes, report, &graph.names));
	report->left_out = graph.boxes.left_out;
	SJ_TRY_ALLOC(put_start(&graph));
	// The script takes the last box written for the whole profile.
	for (size_t i = graph.boxes.list.count; i--;) {
		SJ_TRY_ALLOC(put_box(&graph, &graph.boxes.list.at[i]));
		SJ_TRY(sj_report_flush(report, &graph.out, 64 * SJ_KIB));
	}
	SJ_TRY_ALLOC(put_header(&graph) && put_footer(&graph));
	return sj_report_flush(report, &graph.out, 0);
}
