// Three tables give each instruction its file, its line and the innermost call that was inlined
// there. A call has no position of its own: it points at an instruction that has it.
#include "io/go/function_lines.h"

void sj_go_drafter_deinit(struct sj_go_drafter *drafter)
{
	sj_map_deinit(&drafter->texts);
	sj_map_deinit(&drafter->sites);
	free(drafter->runs.at);
}

static enum symjet_result damaged(const char *what)
{
	return sj_fail(SYMJET_BAD_DATA, "%s is damaged", what);
}

// Whether the table reaches past `offset`, after a step if need be.
static bool passes(struct sj_go_walk *walk, uint64_t offset)
{
	return walk->end > offset || sj_go_walk_next(walk);
}

// Cuts the function wherever one of the tables changes. They all end where it does.
static enum symjet_result find_runs(struct sj_go_drafter *drafter)
{
	const struct sj_go_function *function = &drafter->function;
	struct sj_go_walk files = sj_go_walk_of(drafter->tables, function, function->files),
			  lines = sj_go_walk_of(drafter->tables, function, function->lines),
			  calls = sj_go_walk_of(drafter->tables, function, function->calls);
	bool has_calls = function->calls && function->call_tree;
	drafter->runs.count = 0;
	for (drafter->size = 0; passes(&lines, drafter->size);) {
		if (!passes(&files, drafter->size) || (has_calls && !passes(&calls, drafter->size)))
			return damaged("a pc-value table");
		SJ_TRY_ALLOC(
			sj_vec_push(&drafter->runs, (struct sj_go_run){drafter->size, files.value,
								       lines.value, calls.value}));
		uint64_t end = SJ_MIN(files.end, lines.end);
		drafter->size = has_calls ? SJ_MIN(end, calls.end) : end;
	}
	return lines.is_damaged || passes(&files, drafter->size) ? damaged("a pc-value table")
								 : SYMJET_OK;
}

static const struct sj_go_run *run_at(const struct sj_go_drafter *drafter, uint64_t offset)
{
	const struct sj_go_run *run =
		SJ_FLOOR(drafter->runs.at, drafter->runs.count, start, offset);
	return run;
}

static enum symjet_result text_of(struct sj_go_drafter *drafter, enum sj_go_part part,
				  uint32_t offset, uint32_t *number)
{
	uint64_t key = (uint64_t)part << 32 | offset, known = sj_map_get(&drafter->texts, key);
	if (known) {
		*number = (uint32_t)(known - 1);
		return SYMJET_OK;
	}
	struct sj_text text;
	if (!sj_go_text_at(drafter->tables, part, offset, &text))
		return damaged("a name");
	if (sj_text_length(text) > drafter->text_budget)
		return sj_fail(SYMJET_TOO_LARGE,
			       "its unit's names exceed %zu MiB, and %d bytes for each of code",
			       SJ_MAX_GO_UNIT_TEXT / SJ_MIB, SJ_MAX_GO_TEXT_PER_BYTE);
	drafter->text_budget -= sj_text_length(text);
	SJ_TRY(sj_line_draft_text(drafter->draft, text.at, sj_text_length(text), number));
	SJ_TRY_ALLOC(sj_map_set(&drafter->texts, key, *number + (uint64_t)1));
	return SYMJET_OK;
}

static enum symjet_result node_of(struct sj_go_drafter *drafter, const struct sj_go_run *run,
				  unsigned depth, uint32_t *number);

// Whether the compiler has lost a call's site. It then points at the function's first instruction
// instead. There are two signs: the site is at offset 0 of a function that begins by making a
// frame, or it lies in a call whose number is not below that of `call`.
static bool is_lost(const struct sj_go_drafter *drafter, int32_t call, uint32_t site)
{
	const struct sj_go_function *function = &drafter->function;
	struct sj_go_walk depths = sj_go_walk_of(drafter->tables, function, function->stack_depths);
	bool has_frame = sj_go_walk_next(&depths) && depths.end < drafter->size;
	return (!site && has_frame) || run_at(drafter, site)->call >= call;
}

// The node is 0 if the site is lost.
static enum symjet_result caller_of(struct sj_go_drafter *drafter, int32_t call, uint32_t site,
				    unsigned depth, uint32_t *number)
{
	uint64_t known = sj_map_get(&drafter->sites, (uint64_t)call);
	*number = known ? (uint32_t)(known - 1) : 0;
	if (known)
		return SYMJET_OK;
	if (depth == SYMJET_MAX_DEPTH)
		return sj_fail(SYMJET_TOO_LARGE, "more than %d functions at one address",
			       SYMJET_MAX_DEPTH);
	if (!is_lost(drafter, call, site))
		SJ_TRY(node_of(drafter, run_at(drafter, site), depth + 1, number));
	SJ_TRY_ALLOC(sj_map_set(&drafter->sites, (uint64_t)call, *number + (uint64_t)1));
	return SYMJET_OK;
}

// `depth` counts the levels inside this one. The node is 0 if a caller is unknown.
static enum symjet_result node_of(struct sj_go_drafter *drafter, const struct sj_go_run *run,
				  unsigned depth, uint32_t *number)
{
	struct sj_line_node node = {.line = (uint32_t)SJ_MAX(run->line, 0)};
	struct sj_go_call call = {.name = drafter->function.name};
	*number = 0;
	if (run->call >= 0) {
		if (!sj_go_call_at(drafter->calls, drafter->tables, &drafter->function,
				   (uint32_t)run->call, &call) ||
		    call.site >= drafter->size)
			return damaged("an inlined call");
		SJ_TRY(caller_of(drafter, run->call, call.site, depth, &node.caller));
		if (!node.caller)
			return SYMJET_OK;
	}
	uint32_t file;
	if (!sj_go_file_at(drafter->tables, &drafter->function, run->file, &file))
		return damaged("the list of files");
	if (file != SJ_GO_NO_FILE)
		SJ_TRY(text_of(drafter, SJ_GO_FILE_NAMES, file, &node.file));
	SJ_TRY(text_of(drafter, SJ_GO_NAMES, call.name, &node.function));
	return sj_line_draft_node(drafter->draft, node, number);
}

enum symjet_result sj_go_draft_function(struct sj_go_drafter *drafter, size_t index)
{
	if (!sj_go_function_at(drafter->tables, index, &drafter->function))
		return damaged("its record");
	SJ_TRY(find_runs(drafter));
	sj_map_clear(&drafter->sites);
	uint64_t start = drafter->function.start;
	SJ_EACH (run, &drafter->runs) {
		uint32_t node;
		SJ_TRY(node_of(drafter, run, 0, &node));
		SJ_TRY(sj_line_draft_piece(drafter->draft, start + run->start, node));
	}
	return sj_line_draft_piece(drafter->draft, start + drafter->size, 0);
}
