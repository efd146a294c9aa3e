// The lines of one unit as a reader finds them: what io/ fills and index/ makes a table from.
//
// The code is cut into pieces wherever the line or the inlining changes. Each piece has a node,
// which is the innermost level of its chain, and each node refers to its caller's node. Texts (the
// names of functions and files) and nodes are numbered from 1, and 0 is none. A zeroed draft is
// empty.
#pragma once

#include "base/strings.h"

struct sj_line_node {
	uint32_t function, file; // texts
	uint32_t line, column;
	uint32_t caller; // the node of the call that was inlined
};

// A piece runs to the start of the next piece.
struct sj_line_piece {
	uint64_t start;
	uint32_t node;
	// The instruction before `start` is known not to be a call, so nothing returns there.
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

// These two are for a reader whose nodes are distinct already. The first makes room for `count`
// more nodes. The second adds a node without looking for an equal one, and gives false if the
// node's chain is too deep.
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

// Begins a piece at or after the start of the last piece. Node 0 begins a gap, which is code
// without lines. A finished draft must end with a gap.
enum symjet_result sj_line_draft_piece(struct sj_line_draft *draft, uint64_t start, uint32_t node);

// Addresses that a unit says are its own. Those of several units may overlap.
struct sj_stretch {
	uint64_t start, end;
	uint32_t unit;
};

typedef SJ_VEC(struct sj_stretch) sj_stretches;

// A source may cut its ascending stretches evenly, into units of 2^shift bytes. A stretch's `unit`
// is then the number of its first unit. This gives the addresses of the unit numbered `unit`.
struct sj_stretch sj_even_unit(const sj_stretches *stretches, uint32_t shift, uint32_t unit);
