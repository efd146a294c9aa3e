// The lines of one unit: an immutable table from keys to nodes, in one allocation.
//
// Its pieces are searched as a symbol table's ranges are, through a view. Each piece runs to the
// start of the next, so it needs no end. Its `end` field holds a "mark" instead, which tells its
// node.
#pragma once

#include "base/arithmetic.h"
#include "index/line_directory.h"
#include "index/view.h"

// A mark has the node in its low bits, then whether it follows no call, then the chain's depth.
// A chain's id has the node there too, then the unit, then a hash of the table.
#define SJ_NODE_BITS 23
#define SJ_NODE_MASK ((1U << SJ_NODE_BITS) - 1)
#define SJ_FOLLOWS_NO_CALL (1U << SJ_NODE_BITS)
#define SJ_DEPTH_SHIFT 24
#define SJ_UNIT_BITS 20

struct sj_line_text {
	const char *text; // NULL for none
	uint32_t length;
	uint32_t mangled; // if it may be, its place in `demangled` plus one
};

struct sj_line_table {
	struct sj_view view;
	uint64_t id;                      // of its chains, with node 0
	const struct sj_line_node *nodes; // node n is at n - 1
	uint32_t node_count, text_count;
	// Its owner fills these before it shares the table: the strings are the owner's. Text 0
	// is none.
	struct sj_line_text *texts;
	// And these when they are first asked for. Release stores pair with acquire loads.
	_Atomic(const struct sj_string *) *demangled;
	size_t bytes;
};

// For a unit that has no lines. It is never freed.
extern const struct sj_line_table sj_empty_line_table;

// From a draft, with room for so many demangled names. The caller frees it.
enum symjet_result sj_line_table_create(const struct sj_line_draft *draft,
					const struct sj_line_directory *directory, uint32_t unit,
					size_t mangled_count, struct sj_line_table **table);

// The plain search: the index of the piece that has a key.
uint32_t sj_line_table_find(const struct sj_line_table *table, uint32_t key);

// The chain of a piece, with id 0 in a gap. `is_before_return` says that `key` is the byte before a
// supposed return address. If no call ends at that address, it is no return address after all, and
// gets its own chain.
static inline struct symjet_chain sj_line_table_chain(const struct sj_line_table *table,
						      uint32_t index, uint32_t key,
						      bool is_before_return)
{
	const struct sj_extent *piece = &table->view.ranges[index];
	if (is_before_return && piece[1].start == key + 1 && piece[1].end & SJ_FOLLOWS_NO_CALL)
		piece++;
	uint32_t node = piece->end & SJ_NODE_MASK;
	return (struct symjet_chain){node ? table->id | node : 0, piece->end >> SJ_DEPTH_SHIFT, 0};
}

static inline uint32_t sj_chain_unit(uint64_t id)
{
	return id >> SJ_NODE_BITS & ((1U << SJ_UNIT_BITS) - 1);
}

// NULL unless the id is of this table.
static inline const struct sj_line_node *sj_line_table_node(const struct sj_line_table *table,
							    uint64_t id)
{
	uint64_t node = id - table->id;
	return sj_is_from_one_to(node, table->node_count) ? &table->nodes[node - 1] : NULL;
}
