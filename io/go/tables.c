#include "io/go/tables.h"

#include "base/arithmetic.h"

enum {
	CALLS_TABLE = 2,    // among a function's further pc-value tables
	CALL_TREE_DATA = 3, // among its data
	MOST_STEP_BYTES = 10,
};

void sj_go_tables_deinit(struct sj_go_tables *tables)
{
	free(tables->module.texts.at);
	free(tables->bytes.at);
}

// From an offset to the end of its part.
static struct sj_cursor part_from(const struct sj_go_tables *tables, enum sj_go_part part,
				  uint64_t offset)
{
	const uint64_t *bounds = tables->module.bounds;
	struct sj_cursor cursor = sj_cursor_of(tables->bytes.at + (bounds[part] - bounds[0]),
					       bounds[part + 1] - bounds[part], tables->swap);
	sj_take(&cursor, offset);
	return cursor;
}

// The size of the fields that were pointers until Go 1.18 made them offsets.
static size_t field_size(const struct sj_go_tables *tables)
{
	return tables->is_64 && tables->module.layout == SJ_GO_1_16 ? 8 : 4;
}

static uint64_t take_field(const struct sj_go_tables *tables, struct sj_cursor *cursor)
{
	return field_size(tables) == 8 ? sj_take_u64(cursor) : sj_take_u32(cursor);
}

static uint64_t take_code_addr(const struct sj_go_tables *tables, struct sj_cursor *cursor)
{
	uint64_t value = take_field(tables, cursor);
	if (tables->module.layout == SJ_GO_1_16)
		return value;
	const struct sj_go_text *text =
		SJ_FLOOR(tables->module.texts.at, tables->module.texts.count, offset, value);
	return text->addr + (value - text->offset);
}

// The index has a function's start, and then the offset of its record.
static struct sj_cursor index_entry(const struct sj_go_tables *tables, size_t index)
{
	return part_from(tables, SJ_GO_FUNCTIONS, 2 * field_size(tables) * (uint64_t)index);
}

uint64_t sj_go_function_start(const struct sj_go_tables *tables, size_t index)
{
	struct sj_cursor entry = index_entry(tables, index);
	return take_code_addr(tables, &entry);
}

static enum symjet_result check_index(const struct sj_go_tables *tables,
				      const struct sj_go_memory *memory)
{
	const struct sj_go_module *module = &tables->module;
	if (module->function_count > SJ_MAX_SYMBOLS)
		return sj_fail(SYMJET_TOO_LARGE, "more than %zu functions", SJ_MAX_SYMBOLS);
	struct sj_cursor last = index_entry(tables, module->function_count);
	uint64_t start = sj_go_function_start(tables, 0), end = take_code_addr(tables, &last);
	if (last.overrun || start != module->code_start || end != module->code_end ||
	    end - start > sj_go_memory_extent(memory, start, PF_X))
		return sj_fail(SYMJET_BAD_DATA, "their functions are not where the code is");
	for (size_t i = 1; i <= module->function_count; i++) {
		uint64_t next = sj_go_function_start(tables, i);
		if (next < start)
			return sj_fail(SYMJET_BAD_DATA, "function %zu is out of order", i);
		start = next;
	}
	return SYMJET_OK;
}

enum symjet_result sj_go_tables_init(struct sj_go_tables *tables, const struct sj_go_memory *memory)
{
	tables->swap = sj_elf_cursor(memory->elf, "", 0).swap;
	tables->is_64 = sj_elf_is_64(memory->elf);
	SJ_TRY(sj_go_module_find(memory, &tables->module));
	uint64_t start = tables->module.bounds[0],
		 size = tables->module.bounds[SJ_GO_PARTS] - start;
	if (size > sj_go_memory_extent(memory, start, 0))
		return sj_fail(SYMJET_BAD_DATA, "they run past the end of their segment");
	SJ_TRY(sj_go_memory_read(memory, start, size, &tables->bytes));
	return check_index(tables, memory);
}

enum symjet_result sj_go_explain(const struct sj_elf *elf, enum symjet_result result)
{
	return result == SYMJET_OK || sj_is_passing(result)
		       ? result
		       : sj_fail(result, "%s: Go's tables: %s", elf->name, symjet_last_error());
}

// Takes the address of a function's inlined calls from its list of data. `data` is just after the
// function's pc-value tables. The list is aligned to its field size, counting from the start of the
// part.
static uint64_t take_call_tree(const struct sj_go_tables *tables, struct sj_cursor *data)
{
	size_t size = field_size(tables),
	       offset = (size_t)(data->at - part_from(tables, SJ_GO_FUNCTIONS, 0).at);
	sj_take(data, sj_padding(offset, size) + CALL_TREE_DATA * size);
	uint64_t value = take_field(tables, data);
	if (tables->module.layout == SJ_GO_1_16)
		return value;
	return value == UINT32_MAX ? 0 : tables->module.data_base + value;
}

bool sj_go_function_at(const struct sj_go_tables *tables, size_t index,
		       struct sj_go_function *function)
{
	struct sj_cursor entry = index_entry(tables, index);
	uint64_t start = take_code_addr(tables, &entry), offset = take_field(tables, &entry);
	*function = (struct sj_go_function){.start = start,
					    .room = take_code_addr(tables, &entry) - start};
	if (offset == UINT64_MAX >> (64 - 8 * field_size(tables))) // a gap between text sections
		return true;
	struct sj_cursor record = part_from(tables, SJ_GO_FUNCTIONS, offset);
	if (take_code_addr(tables, &record) != start)
		return false;
	function->name = sj_take_u32(&record);
	sj_take(&record, 4 + 4); // the size of its arguments, and where it runs deferred calls
	function->stack_depths = sj_take_u32(&record);
	function->files = sj_take_u32(&record);
	function->lines = sj_take_u32(&record);
	uint64_t table_count = sj_take_u32(&record);
	function->file_list = sj_take_u32(&record);
	sj_take(&record,
		tables->module.layout >= SJ_GO_1_20 ? 4 + 1 : 1); // its first line; its kind
	function->flags = sj_take_u8(&record);
	sj_take(&record, 1);
	uint8_t data_count = sj_take_u8(&record);
	struct sj_cursor further = record;
	sj_take(&record, 4 * table_count);
	if (table_count > CALLS_TABLE && sj_take(&further, 4 * CALLS_TABLE))
		function->calls = sj_take_u32(&further);
	if (data_count > CALL_TREE_DATA)
		function->call_tree = take_call_tree(tables, &record);
	return !record.overrun;
}

bool sj_go_text_at(const struct sj_go_tables *tables, enum sj_go_part part, uint32_t offset,
		   struct sj_text *text)
{
	struct sj_cursor rest = part_from(tables, part, offset);
	if (rest.overrun || (offset && rest.at[-1]))
		return false;
	*text = (struct sj_text){rest.at, memchr(rest.at, '\0', sj_cursor_left(&rest))};
	return text->end;
}

bool sj_go_file_at(const struct sj_go_tables *tables, const struct sj_go_function *function,
		   int32_t number, uint32_t *offset)
{
	struct sj_cursor entry = part_from(tables, SJ_GO_FILE_LISTS,
					   4 * ((uint64_t)function->file_list + (uint32_t)number));
	*offset = number < 0 ? SJ_GO_NO_FILE : sj_take_u32(&entry);
	return number < 0 || !entry.overrun;
}

struct sj_go_walk sj_go_walk_of(const struct sj_go_tables *tables,
				const struct sj_go_function *function, uint32_t table)
{
	return (struct sj_go_walk){.steps = table ? part_from(tables, SJ_GO_VALUES, table)
						  : sj_cursor_of("\0", 2, false),
				   .room = function->room,
				   .quantum = tables->module.quantum,
				   .value = -1};
}

// A step is a change of value, with its sign in the lowest bit, and a length. A change of 0 ends
// the table, except in the first step. Only the last step can be empty.
bool sj_go_walk_next(struct sj_go_walk *walk)
{
	struct sj_cursor step = sj_cursor_of(
		walk->steps.at, SJ_MIN(sj_cursor_left(&walk->steps), MOST_STEP_BYTES), false);
	uint32_t change = (uint32_t)sj_take_uleb(&step);
	uint64_t length =
		change || !walk->end ? (uint32_t)sj_take_uleb(&step) * (uint64_t)walk->quantum : 0;
	walk->is_damaged = step.overrun || length > walk->room - walk->end;
	if (walk->is_damaged || !length)
		return false;
	walk->steps.at = step.at;
	walk->value = (int32_t)((uint32_t)walk->value + (uint32_t)sj_from_zigzag(change));
	walk->end += length;
	return true;
}
