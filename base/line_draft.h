// The lines of one unit as a reader finds them: what io/ fills and index/ makes a table from.
//
// The code is cut into pieces wherever the line or the inlining changes. Each piece has a node,
// which is the innermost level of its chain, and each node has its caller's. Texts and nodes
// are numbered from 1, and 0 is none. A zeroed draft is empty.
#pragma once

#include "base/strings.h"

struct sj_line_node {
	uint32_t function, file; // texts
	uint32_t line, column;
	uint32_t caller; // the node of the call that was inlined
};

// It runs to the start of the next.
struct sj_line_piece {
	uint64_t start;
	uint32_t node;
	// The instruction before it is known to be no call, so nothing returns to its start.
	bool follows_no_call;
};

struct sj_line_draft {
	struct sj_strings texts;
	SJ_VEC(struct sj_line_node) nodes; // node n is at n - 1
	SJ_VEC(uint8_t) depths;            // of the nodes' chains
	SJ_VEC(struct sj_line_piece) pieces;
	struct sj_map known_nodes; // by hash
	size_t text_bytes;
};

void sj_line_draft_deinit(struct sj_line_draft *draft);

// Empties it, and keeps most of its memory.
void sj_line_draft_clear(struct sj_line_draft *draft);

// Finds or adds a text, which needs no NUL. An empty one is 0.
enum symjet_result sj_line_draft_text(struct sj_line_draft *draft, const char *text, size_t length,
				      uint32_t *number);

// Finds or adds a node. Fails on a chain that is deeper than SYMJET_MAX_DEPTH.
enum symjet_result sj_line_draft_node(struct sj_line_draft *draft, struct sj_line_node node,
				      uint32_t *number);

// For a reader whose nodes are distinct already: makes room for so many, and adds one without
// looking for it. That is false if its chain is too deep.
enum symjet_result sj_line_draft_reserve(struct sj_line_draft *draft, size_t count);

static inline bool sj_line_draft_append(struct sj_line_draft *draft, struct sj_line_node node)
{
	unsigned depth = node.caller ? draft->depths.at[node.caller - 1] + 1U : 1;
	if (depth > SYMJET_MAX_DEPTH)
		return false;
	draft->depths.at[draft->depths.count++] = (uint8_t)depth;
	draft->nodes.at[draft->nodes.count++] = node;
	return true;
}

// Begins a piece, after all so far. Node 0 begins a gap, and the last piece must be one.
enum symjet_result sj_line_draft_piece(struct sj_line_draft *draft, uint64_t start, uint32_t node);

// Addresses that a unit says are its own. Those of several units may overlap.
struct sj_stretch {
	uint64_t start, end;
	uint32_t unit;
};

typedef SJ_VEC(struct sj_stretch) sj_stretches;

// Stretches that ascend may instead be cut evenly, into units of 2^shift bytes that are numbered on
// from each stretch's `unit`. This gives the addresses of one.
struct sj_stretch sj_even_unit(const sj_stretches *stretches, uint32_t shift, uint32_t unit);
