// Writing the lines of a stored index, one unit after the other.
#pragma once

#include "io/stored/records.h"

// Zeroed at first, but for the body.
struct sj_unit_writer {
	struct sj_stored_body *body;
	struct sj_strings shared;
	SJ_VEC(uint64_t) shared_offsets; // by the number of the string

	// Of the unit so far. Texts and nodes are numbered from 1, as in a draft.
	sj_bytes texts, nodes, pieces;
	uint32_t text_count, node_count, piece_count;
	uint32_t last_key, last_node;
	struct sj_line_node last;
	bool has_failed;
};

void sj_unit_writer_deinit(struct sj_unit_writer *writer);

// These three add to the unit. A node's caller and texts come before it, and pieces ascend.
uint32_t sj_unit_writer_text(struct sj_unit_writer *writer, const char *text, size_t length,
			     bool is_path);
uint32_t sj_unit_writer_node(struct sj_unit_writer *writer, const struct sj_line_node *node);
void sj_unit_writer_piece(struct sj_unit_writer *writer, uint32_t key, uint32_t node,
			  bool follows_no_call);

// Appends its record, and begins the next.
enum symjet_result sj_unit_writer_end(struct sj_unit_writer *writer);
