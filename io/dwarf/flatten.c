#include "io/dwarf/flatten.h"

#include "base/sort.h"

// From `start` to the next change, `scope` is the innermost, or with 0 there is none.
struct sj_scope_change {
	uint64_t start;
	uint32_t scope;
};

struct painter {
	struct sj_flattener *memory;
	const struct sj_scopes *scopes;
	const struct sj_line_program *program;
	struct sj_effort *effort;
	struct sj_line_draft *draft;
	uint64_t done;                        // pieces reach to here
	const struct sj_scope_change *change; // the last change at or before `done`
};

void sj_flattener_deinit(struct sj_flattener *flattener)
{
	free(flattener->heap.at);
	free(flattener->changes.at);
	free(flattener->call_nodes.at);
	free(flattener->file_texts.at);
	free(flattener->path.at);
}

// The ranges that have begun are in a heap, with the latest scope on top. That is the innermost
// even where a compiler has let a call stick out of its caller.
static void push(struct sj_flattener *memory, struct sj_scope_range range)
{
	struct sj_scope_range *heap = memory->heap.at;
	size_t at = memory->heap.count++;
	for (; at && heap[(at - 1) / 2].scope < range.scope; at = (at - 1) / 2)
		heap[at] = heap[(at - 1) / 2];
	heap[at] = range;
}

static void pop(struct sj_flattener *memory)
{
	struct sj_scope_range *heap = memory->heap.at;
	size_t count = --memory->heap.count, at = 0;
	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		child += child + 1 < count && heap[child + 1].scope > heap[child].scope;
		if (heap[child].scope <= heap[count].scope)
			break;
		heap[at] = heap[child];
	}
	heap[at] = heap[count];
}

static void note_change(struct sj_flattener *memory, uint64_t start)
{
	memory->changes.count -= memory->changes.count &&
				 memory->changes.at[memory->changes.count - 1].start == start;
	memory->changes.at[memory->changes.count++] =
		(struct sj_scope_change){start, memory->heap.count ? memory->heap.at->scope : 0};
}

static void end_ranges(struct sj_flattener *memory, uint64_t limit)
{
	while (memory->heap.count && memory->heap.at->end <= limit) {
		uint64_t end = memory->heap.at->end;
		while (memory->heap.count && memory->heap.at->end <= end)
			pop(memory);
		note_change(memory, end);
	}
}

// Lists the addresses at which the innermost scope changes. The list starts with 0 and ends with
// UINT64_MAX.
static enum symjet_result find_changes(struct sj_flattener *memory, const struct sj_scopes *scopes)
{
	size_t count = scopes->ranges.count;
	memory->heap.count = memory->changes.count = 0;
	SJ_AUTO_FREE uint32_t *order =
		sj_sorted_order(scopes->ranges.at, count, sizeof *scopes->ranges.at);
	SJ_TRY_ALLOC(order && sj_vec_reserve(&memory->heap, count) &&
		     sj_vec_reserve(&memory->changes, 2 * count + 2));
	note_change(memory, 0);
	for (size_t i = 0; i < count; i++) {
		struct sj_scope_range range = scopes->ranges.at[order[i]];
		if (range.start == range.end)
			continue;
		end_ranges(memory, range.start);
		push(memory, range);
		note_change(memory, range.start);
	}
	end_ranges(memory, UINT64_MAX);
	note_change(memory, UINT64_MAX);
	return SYMJET_OK;
}

static enum symjet_result find_file(struct painter *painter, uint32_t file, uint32_t *text)
{
	struct sj_flattener *memory = painter->memory;
	*text = 0;
	if (file >= painter->program->files.count)
		return SYMJET_OK;
	if (!memory->file_texts.at[file]) {
		SJ_TRY(sj_line_program_path(painter->program, file, &memory->path));
		SJ_TRY(sj_effort_spend(painter->effort, memory->path.count));
		SJ_TRY(sj_line_draft_text(painter->draft, memory->path.at, memory->path.count,
					  text));
		memory->file_texts.at[file] = *text + 1;
	}
	*text = memory->file_texts.at[file] - 1;
	return SYMJET_OK;
}

// Finds or adds the node for `place` in the scope `number`, and first the nodes of its callers.
// `depth` is that of the recursion.
static enum symjet_result find_node(struct painter *painter, uint32_t number,
				    struct sj_line_row place, size_t depth, uint32_t *found)
{
	struct sj_line_node node = {.line = place.line, .column = place.line ? place.column : 0};
	SJ_TRY(find_file(painter, place.file, &node.file));
	if (!number)
		return sj_line_draft_node(painter->draft, node, found);
	const struct sj_scope *scope = &painter->scopes->list.at[number - 1];
	uint32_t *call = &painter->memory->call_nodes.at[number - 1];
	if (scope->caller && !*call) {
		if (depth == SYMJET_MAX_DEPTH)
			return sj_fail(SYMJET_TOO_LARGE, "more than %d functions at one address",
				       SYMJET_MAX_DEPTH);
		SJ_TRY(find_node(painter, scope->caller,
				 (struct sj_line_row){0, scope->file, scope->line, scope->column},
				 depth + 1, call));
	}
	node.function = scope->name;
	node.caller = *call;
	return sj_line_draft_node(painter->draft, node, found);
}

// Makes pieces up to `end`, all of one row or, with NULL, of none.
static enum symjet_result paint(struct painter *painter, uint64_t end,
				const struct sj_line_row *row)
{
	static const struct sj_line_row nowhere = {.file = SJ_UNKNOWN_FILE};
	for (bool was_in_function = false; painter->done < end;) {
		while (painter->change[1].start <= painter->done)
			painter->change++;
		uint32_t scope = painter->change->scope, node = 0;
		// A row runs on past its function, into padding or a file's top-level assembly.
		was_in_function |= scope != 0;
		if (scope ? scope != SJ_BLANK_SCOPE : row && !was_in_function)
			SJ_TRY(find_node(painter, scope, row ? *row : nowhere, 0, &node));
		SJ_TRY(sj_line_draft_piece(painter->draft, painter->done, node));
		painter->done = SJ_MIN(end, painter->change[1].start);
	}
	return SYMJET_OK;
}

// Of sequences that overlap, the first has the say.
static enum symjet_result paint_all(struct painter *painter)
{
	const struct sj_line_program *program = painter->program;
	SJ_EACH (sequence, &program->sequences) {
		SJ_TRY(paint(painter, sequence->start, NULL));
		const struct sj_line_row *row = &program->rows.at[sequence->first_row],
					 *last = row + sequence->row_count - 1;
		for (; sequence->start < sequence->end && row <= last; row++)
			SJ_TRY(paint(painter, row < last ? row[1].addr : sequence->end, row));
	}
	SJ_TRY(paint(painter, UINT64_MAX, NULL));
	return sj_line_draft_piece(painter->draft, UINT64_MAX, 0);
}

enum symjet_result sj_flatten(struct sj_flattener *memory, const struct sj_scopes *scopes,
			      const struct sj_line_program *program, struct sj_effort *effort,
			      struct sj_line_draft *draft)
{
	SJ_TRY(find_changes(memory, scopes));
	SJ_TRY_ALLOC(sj_vec_reserve(&memory->call_nodes, scopes->list.count) &&
		     sj_vec_reserve(&memory->file_texts, program->files.count));
	memset(memory->call_nodes.at, 0, scopes->list.count * sizeof(uint32_t));
	memset(memory->file_texts.at, 0, program->files.count * sizeof(uint32_t));
	return paint_all(
		&(struct painter){memory, scopes, program, effort, draft, 0, memory->changes.at});
}
