#include "engine/indexing/encode_lines.h"

#include "io/stored/unit_writer.h"

// A unit of 1 KiB has about a hundred pieces. Smaller ones would repeat more names, and larger
// ones make the first answer slower.
#define LEAST_SHIFT 10
#define WIDEST_GAP (8 * SJ_KIB)
#define LONGEST_STRETCH (1024 * SJ_MIB)

struct encoder {
	const struct sj_line_set *set;
	struct sj_unit_writer writer;
	// For the unit being written: the numbers of its nodes by chain id, and of its texts by
	// address.
	struct sj_map nodes, texts;
};

static void encoder_deinit(struct encoder *encoder)
{
	sj_unit_writer_deinit(&encoder->writer);
	sj_map_deinit(&encoder->nodes);
	sj_map_deinit(&encoder->texts);
}

static enum symjet_result cover(sj_stretches *stretches, uint64_t start, uint64_t end)
{
	while (start < end) {
		struct sj_stretch *last =
			stretches->count ? &stretches->at[stretches->count - 1] : NULL;
		if (last && end <= last->end)
			break;
		start = last ? SJ_MAX(start, last->end) : start;
		if (!last || start - last->end > WIDEST_GAP ||
		    start - last->start >= LONGEST_STRETCH) {
			SJ_TRY_ALLOC(sj_vec_push(stretches, (struct sj_stretch){start, start, 0}));
			last = &stretches->at[stretches->count - 1];
		}
		start = last->end = last->start + SJ_MIN(end - last->start, LONGEST_STRETCH);
	}
	return SYMJET_OK;
}

static uint64_t number_units(sj_stretches *stretches, uint32_t shift)
{
	uint64_t count = 0;
	SJ_EACH (stretch, stretches) {
		stretch->unit = (uint32_t)count;
		count += sj_units_in(stretch->end - stretch->start, shift);
	}
	return count;
}

static enum symjet_result lay_out(const struct sj_line_directory *directory,
				  struct sj_stored_head *head)
{
	for (size_t i = 0; i < directory->count; i++)
		SJ_TRY(cover(&head->stretches, directory->stretches[i].start,
			     SJ_MIN(directory->stretches[i].end, UINT64_MAX - 2)));
	if (head->stretches.count > SJ_MAX_UNITS)
		return sj_fail(SYMJET_TOO_LARGE, "its code is in more than %zu parts",
			       SJ_MAX_UNITS);
	while (number_units(&head->stretches, head->unit_shift) > SJ_MAX_UNITS)
		head->unit_shift++;
	head->unit_count = (uint32_t)number_units(&head->stretches, head->unit_shift);
	return SYMJET_OK;
}

static uint32_t number_text(struct encoder *encoder, struct sj_line_text text, bool is_path)
{
	uint64_t number = sj_map_get(&encoder->texts, (uintptr_t)text.text);
	if (text.text && !number) {
		number = sj_unit_writer_text(&encoder->writer, text.text, text.length, is_path);
		encoder->writer.has_failed |=
			!sj_map_set(&encoder->texts, (uintptr_t)text.text, number);
	}
	return (uint32_t)number;
}

static uint32_t number_node(struct encoder *encoder, const struct sj_line_table *table,
			    uint32_t own)
{
	uint64_t number = own ? sj_map_get(&encoder->nodes, table->id | own) : 0;
	if (own && !number) {
		struct sj_line_node node = table->nodes[own - 1];
		node.caller = number_node(encoder, table, node.caller);
		node.function = number_text(encoder, table->texts[node.function], false);
		node.file = number_text(encoder, table->texts[node.file], true);
		number = sj_unit_writer_node(&encoder->writer, &node);
		encoder->writer.has_failed |= !sj_map_set(&encoder->nodes, table->id | own, number);
	}
	return (uint32_t)number;
}

// A run is `length` bytes of code whose lines come from one table. `table` is NULL if none has
// lines there.
struct run {
	const struct sj_line_table *table;
	const struct sj_extent *piece;
	uint32_t key;
	uint64_t length;
};

static struct run run_at(const struct sj_line_set *set, uint64_t addr)
{
	const struct sj_line_directory *directory = &set->directory;
	struct sj_rivals rivals = sj_rivals_at(directory, addr);
	uint64_t length = (rivals.next < directory->count ? directory->stretches[rivals.next].start
							  : UINT64_MAX) -
			  addr;
	for (const struct sj_keyed_stretch *stretch; (stretch = sj_next_rival(&rivals));) {
		const struct sj_line_table *table = sj_line_set_table(set, stretch->unit);
		uint32_t key = stretch->key + (uint32_t)(addr - stretch->start);
		const struct sj_extent *piece = &table->view.ranges[sj_line_table_find(table, key)];
		length = SJ_MIN(length, stretch->end - addr);
		if (piece->end & SJ_NODE_MASK)
			return (struct run){table, piece, key, length};
		length = SJ_MIN(length, piece[1].start - key);
	}
	return (struct run){.length = length};
}

// Also encodes the byte after the unit, which a return address may be.
static enum symjet_result encode_unit(struct encoder *encoder, struct sj_stretch unit)
{
	struct run run = {0};
	for (uint64_t addr = unit.start, step; addr <= unit.end; addr += step) {
		if (!run.length || !(run.piece->end & SJ_NODE_MASK))
			run = run_at(encoder->set, addr);
		uint32_t mark = run.table ? run.piece->end : 0;
		sj_unit_writer_piece(&encoder->writer, (uint32_t)(addr - unit.start),
				     number_node(encoder, run.table, mark & SJ_NODE_MASK),
				     mark & SJ_FOLLOWS_NO_CALL && run.piece->start == run.key);
		step = run.table ? SJ_MIN(run.length, run.piece[1].start - run.key) : run.length;
		run.length -= step;
		run.key += (uint32_t)step;
		run.piece = run.table ? run.piece + 1 : NULL;
	}
	sj_map_clear(&encoder->nodes);
	sj_map_clear(&encoder->texts);
	return sj_unit_writer_end(&encoder->writer);
}

enum symjet_result sj_encode_lines(const struct sj_line_set *set, struct sj_stored_head *head,
				   struct sj_stored_body *body)
{
	SJ_AUTO(encoder_deinit) struct encoder encoder = {.set = set, .writer.body = body};
	head->unit_shift = LEAST_SHIFT;
	SJ_TRY(lay_out(&set->directory, head));
	for (uint32_t unit = 0; unit < head->unit_count; unit++)
		SJ_TRY(encode_unit(&encoder,
				   sj_even_unit(&head->stretches, head->unit_shift, unit)));
	return SYMJET_OK;
}
