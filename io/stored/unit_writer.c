#include "io/stored/unit_writer.h"

#include "io/inflate.h"

// Directories and longer names are shared between units, at the price of one more read.
enum {
	LONGEST_OWN_NAME = 40
};

void sj_unit_writer_deinit(struct sj_unit_writer *writer)
{
	sj_strings_deinit(&writer->shared);
	free(writer->shared_offsets.at);
	free(writer->texts.at);
	free(writer->nodes.at);
	free(writer->pieces.at);
}

static uint64_t share(struct sj_unit_writer *writer, const char *text, size_t length)
{
	const struct sj_string *string = sj_strings_intern(&writer->shared, text, length);
	if (string && string->number < writer->shared_offsets.count)
		return writer->shared_offsets.at[string->number];
	struct sj_pen pen = {.bytes = &writer->body->strings};
	uint64_t offset = pen.bytes->count;
	sj_put(&pen, text, length);
	sj_put_fixed(&pen, sj_crc(writer->body->seed + (uint32_t)offset, text, length), 4);
	writer->has_failed |=
		!string || pen.has_failed || !sj_vec_push(&writer->shared_offsets, offset);
	return offset;
}

uint32_t sj_unit_writer_text(struct sj_unit_writer *writer, const char *text, size_t length,
			     bool is_path)
{
	const char *slash = is_path ? memrchr(text, '/', length) : NULL;
	size_t shared = slash ? (size_t)(slash + 1 - text) : length > LONGEST_OWN_NAME ? length : 0;
	struct sj_pen pen = {.bytes = &writer->texts};
	sj_put_uleb(&pen, (length - shared) << 1 | (shared > 0));
	if (shared) {
		sj_put_uleb(&pen, shared);
		sj_put_uleb(&pen, share(writer, text, shared));
	}
	sj_put(&pen, text + shared, length - shared);
	writer->has_failed |= pen.has_failed;
	return ++writer->text_count;
}

// Small differences of either sign become small numbers.
static uint64_t difference(uint32_t value, uint32_t before)
{
	return value >= before ? (uint64_t)(value - before) << 1
			       : ((uint64_t)(before - value) << 1) - 1;
}

uint32_t sj_unit_writer_node(struct sj_unit_writer *writer, const struct sj_line_node *node)
{
	struct sj_pen pen = {.bytes = &writer->nodes};
	const struct sj_line_node *last = &writer->last;
	bool is_elsewhere = node->function != last->function || node->file != last->file ||
			    node->caller != last->caller;
	sj_put_uleb(&pen, difference(node->line, last->line) << 1 | is_elsewhere);
	sj_put_uleb(&pen, node->column);
	if (is_elsewhere) {
		sj_put_uleb(&pen, node->function);
		sj_put_uleb(&pen, node->file);
		sj_put_uleb(&pen, node->caller ? writer->node_count + 1 - node->caller : 0);
	}
	writer->last = *node;
	writer->has_failed |= pen.has_failed;
	return ++writer->node_count;
}

void sj_unit_writer_piece(struct sj_unit_writer *writer, uint32_t key, uint32_t node,
			  bool follows_no_call)
{
	if (node == writer->last_node)
		return;
	struct sj_pen pen = {.bytes = &writer->pieces};
	sj_put_uleb(&pen, (uint64_t)(key - writer->last_key) << 1 | follows_no_call);
	sj_put_uleb(&pen, difference(node, writer->last_node));
	writer->last_key = key;
	writer->last_node = node;
	writer->piece_count++;
	writer->has_failed |= pen.has_failed;
}

static void move_part(struct sj_pen *pen, uint32_t *count, sj_bytes *part)
{
	sj_put_uleb(pen, *count);
	sj_put(pen, part->at, part->count);
	part->count = *count = 0;
}

enum symjet_result sj_unit_writer_end(struct sj_unit_writer *writer)
{
	struct sj_pen pen = {&writer->body->records, writer->has_failed};
	move_part(&pen, &writer->text_count, &writer->texts);
	move_part(&pen, &writer->node_count, &writer->nodes);
	move_part(&pen, &writer->piece_count, &writer->pieces);
	writer->last_key = writer->last_node = 0;
	writer->last = (struct sj_line_node){0};
	return sj_record_end(writer->body, &pen);
}
