// Fetching the levels of chains. Each step up a chain is a cache miss, and so is each of its texts.
// So a group of rows is walked together, a step at a time, and what the next step needs is
// prefetched.
#include "base/arithmetic.h"
#include "engine/cache/objects.h"
#include "engine/resolve/line_holds.h"
#include "io/demangle.h"

enum {
	GROUP_ROWS = 128,
	GROUP_LEVELS = 1024,
};

// A chain on its way up.
struct walk {
	const struct sj_line_node *node;
	const struct sj_line_table *table;
	uint16_t level, last_level; // in the group
};

// The texts that are yet to be copied into a level.
struct texts {
	const struct sj_line_text *function, *file;
};

// What is needed to finish a row.
struct row {
	struct sj_object *object; // NULL if there is nothing to fetch
	struct sj_line_set *set;  // NULL unless there is a `table`
	const struct sj_line_table *table;
	const struct sj_binding *binding; // NULL unless its whole table has the row's symbol
};

struct fetch {
	struct symjet_lines *lines;
	// The group's first row and level.
	const struct symjet_frame *frames;
	const struct symjet_chain *chains;
	struct symjet_level *levels;
	size_t row_count, level_count, walk_count;
	struct row rows[GROUP_ROWS];
	struct walk walks[GROUP_ROWS];
	struct texts texts[GROUP_LEVELS];
};

static const struct sj_line_text no_text;

// One node in four spans two cache lines.
static void prefetch_node(const struct sj_line_node *node)
{
	__builtin_prefetch(node);
	__builtin_prefetch(&node->caller);
}

static enum symjet_result wrong_depth(void)
{
	return sj_fail(SYMJET_INVALID, "a chain has another depth than it was given");
}

static enum symjet_result find_table(struct sj_held_dso *held, uint64_t chain, struct row *row)
{
	uint32_t unit = sj_chain_unit(chain);
	row->set = held->set;
	row->table = held->set && unit < held->set->directory.unit_count
			     ? sj_line_set_table(held->set, unit)
			     : NULL;
	return row->table && sj_line_table_node(row->table, chain)
		       ? SYMJET_OK
		       : sj_held_dso_table(held, chain, &row->set, &row->table);
}

// NULL unless the object's table is whole.
static const struct sj_binding *whole_binding(struct sj_object *object)
{
	const struct sj_binding *binding =
		atomic_load_explicit(&object->binding, memory_order_acquire);
	return binding && sj_build_table(binding->build) ? binding : NULL;
}

static bool has_id(const struct sj_binding *binding, uint32_t symbol)
{
	return binding && symbol - binding->first_id < binding->build->id_count;
}

static void find_binding(struct row *row, uint32_t symbol)
{
	const struct sj_binding *binding = whole_binding(row->object);
	if (!has_id(binding, symbol))
		return;
	row->binding = binding;
	__builtin_prefetch(&binding->build->table.name_offsets[symbol - binding->first_id]);
}

// Takes rows until the group is full.
static enum symjet_result begin_group(struct fetch *fetch, size_t rows_left)
{
	struct sj_held_dso *held = NULL;
	size_t count = 0, levels = 0, walks = 0;
	for (; count < SJ_MIN(rows_left, GROUP_ROWS) && levels + SYMJET_MAX_DEPTH <= GROUP_LEVELS;
	     count++) {
		struct symjet_frame frame = fetch->frames[count];
		struct symjet_chain chain = fetch->chains[count];
		struct row *row = &fetch->rows[count];
		*row = (struct row){0};
		if (!sj_is_from_one_to(chain.depth, SYMJET_MAX_DEPTH))
			return wrong_depth();
		if (chain.id || frame.symbol >= SYMJET_FIRST_SYMBOL) {
			if (!held || held->dso != frame.dso)
				SJ_TRY(sj_lines_hold_dso(fetch->lines, frame.dso, &held));
			row->object = held->object;
			find_binding(row, frame.symbol);
		}
		if (chain.id && !row->object->type->growing) {
			SJ_TRY(find_table(held, chain.id, row));
			fetch->walks[walks] =
				(struct walk){.node = sj_line_table_node(row->table, chain.id),
					      .table = row->table,
					      .level = (uint16_t)levels,
					      .last_level = (uint16_t)(levels + chain.depth - 1)};
			prefetch_node(fetch->walks[walks++].node);
		} else if (chain.depth == 1) {
			fetch->levels[levels] = (struct symjet_level){0};
			fetch->texts[levels] = (struct texts){&no_text, &no_text};
		} else {
			return wrong_depth();
		}
		levels += chain.depth;
	}
	fetch->row_count = count;
	fetch->level_count = levels;
	fetch->walk_count = walks;
	return SYMJET_OK;
}

static enum symjet_result walk_chains(struct fetch *fetch)
{
	bool is_wrong = false;
	for (size_t count = fetch->walk_count, kept; count && !is_wrong; count = kept) {
		kept = 0;
		for (size_t i = 0; i < count; i++) {
			struct walk walk = fetch->walks[i];
			struct sj_line_node node = *walk.node;
			struct texts texts = {&walk.table->texts[node.function],
					      &walk.table->texts[node.file]};
			__builtin_prefetch(texts.function);
			__builtin_prefetch(texts.file);
			fetch->texts[walk.level] = texts;
			fetch->levels[walk.level].line = node.line;
			fetch->levels[walk.level].column = node.column;
			is_wrong |= !node.caller != (walk.level == walk.last_level);
			// No branch: depths come at random.
			walk.node = &walk.table->nodes[node.caller - (node.caller != 0)];
			walk.level++;
			prefetch_node(walk.node);
			fetch->walks[kept] = walk;
			kept += node.caller != 0;
		}
	}
	return is_wrong ? wrong_depth() : SYMJET_OK;
}

static void copy_texts(struct fetch *fetch)
{
	for (size_t i = 0; i < fetch->level_count; i++) {
		struct symjet_level *level = &fetch->levels[i];
		struct texts texts = fetch->texts[i];
		level->function = texts.function->text;
		level->function_length = texts.function->length;
		level->file = texts.file->text;
		level->file_length = texts.file->length;
		__builtin_prefetch(texts.function->text);
		__builtin_prefetch(texts.file->text);
	}
}

static enum symjet_result name_last_level(const struct row *row, struct symjet_frame frame,
					  struct symjet_level *level)
{
	struct symjet_symbol symbol = {0};
	if (row->binding)
		sj_table_name(&row->binding->build->table, frame.symbol - row->binding->first_id,
			      &symbol);
	if (!symbol.name)
		SJ_TRY(sj_object_symbol(row->object, frame.symbol, false, &symbol));
	level->function = symbol.name;
	level->function_length = symbol.length;
	__builtin_prefetch(symbol.name);
	return SYMJET_OK;
}

static enum symjet_result finish_rows(struct fetch *fetch)
{
	for (size_t i = 0, end = 0; i < fetch->row_count; i++) {
		const struct row *row = &fetch->rows[i];
		uint64_t chain = fetch->chains[i].id;
		struct symjet_level *last = &fetch->levels[(end += fetch->chains[i].depth) - 1];
		if (!row->object)
			continue;
		if (chain && !row->table &&
		    !row->object->type->growing->get_line(row->object, chain, last))
			return sj_fail(SYMJET_NOT_FOUND, "%s has no such chain", row->object->name);
		if (fetch->frames[i].symbol >= SYMJET_FIRST_SYMBOL)
			SJ_TRY(name_last_level(row, fetch->frames[i], last));
	}
	return SYMJET_OK;
}

static enum symjet_result demangle_row(struct fetch *fetch, size_t index, size_t first)
{
	const struct row *row = &fetch->rows[index];
	uint32_t id = fetch->frames[index].symbol;
	bool has_symbol = id >= SYMJET_FIRST_SYMBOL;
	size_t last = first + fetch->chains[index].depth - 1;
	for (size_t i = first; row->table && i < last + !has_symbol; i++) {
		// NOLINTNEXTLINE(clang-analyzer-core.NullDereference): walk_chains() has set each.
		struct sj_line_text text = *fetch->texts[i].function;
		if (!text.mangled)
			continue;
		SJ_TRY(sj_line_set_demangle(row->set, row->table, &text));
		fetch->levels[i].function = text.text;
		fetch->levels[i].function_length = text.length;
	}
	struct symjet_level *level = &fetch->levels[last];
	if (!has_symbol || !sj_may_be_mangled(level->function))
		return SYMJET_OK;
	struct symjet_symbol symbol;
	SJ_TRY(sj_object_symbol(row->object, id, true, &symbol));
	level->function = symbol.name;
	level->function_length = symbol.length;
	return SYMJET_OK;
}

// A row that is only a symbol, and is not to be demangled, has no chain to walk. This answers the
// leading rows of that kind, and sets `row_count` to their number.
static enum symjet_result take_bare_names(struct fetch *fetch, size_t rows_left)
{
	const struct symjet_frame *frames = fetch->frames;
	const struct symjet_chain *chains = fetch->chains;
	const struct sj_binding *binding = NULL;
	size_t row = 0;
	for (; row < rows_left && !chains[row].id && chains[row].depth == 1 &&
	       frames[row].symbol >= SYMJET_FIRST_SYMBOL;
	     row++) {
		if (!row || frames[row].dso != frames[row - 1].dso) {
			struct sj_held_dso *held;
			SJ_TRY(sj_lines_hold_dso(fetch->lines, frames[row].dso, &held));
			binding = whole_binding(held->object);
		}
		struct symjet_symbol symbol;
		if (!has_id(binding, frames[row].symbol) ||
		    !sj_table_name(&binding->build->table, frames[row].symbol - binding->first_id,
				   &symbol))
			break;
		fetch->levels[row] = (struct symjet_level){
			.function = symbol.name, .function_length = (uint32_t)symbol.length};
	}
	fetch->row_count = fetch->level_count = row;
	return SYMJET_OK;
}

enum symjet_result symjet_lines_get(struct symjet_lines *lines, const struct symjet_frame *frames,
				    const struct symjet_chain *chains, size_t count, bool demangle,
				    struct symjet_level *levels)
{
	struct fetch fetch;
	fetch.lines = lines;
	for (size_t done = 0; done < count; done += fetch.row_count, levels += fetch.level_count) {
		fetch.frames = frames + done;
		fetch.chains = chains + done;
		fetch.levels = levels;
		if (!demangle) {
			SJ_TRY(take_bare_names(&fetch, count - done));
			if (fetch.row_count)
				continue;
		}
		SJ_TRY(begin_group(&fetch, count - done));
		SJ_TRY(walk_chains(&fetch));
		copy_texts(&fetch);
		SJ_TRY(finish_rows(&fetch));
		for (size_t i = 0, first = 0; demangle && i < fetch.row_count;
		     first += fetch.chains[i++].depth)
			SJ_TRY(demangle_row(&fetch, i, first));
	}
	return SYMJET_OK;
}
