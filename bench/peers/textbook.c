// The textbook resolver: bsearch over a process's maps, then over a file's
// functions. It is given every honest advantage: pids index an array, tables hold
// no data symbols or aliases, and glibc's bsearch is inlined with its comparison.
#include "bench/peers/peer.h"
#include "bench/workloads/symbol_file.h"

struct range {
	uint64_t start, size;
};

struct table {
	SJ_VEC(struct range) ranges;
	SJ_VEC(const char *) names;
};

struct map {
	struct range range;
	uint64_t bias, since;
	const struct range *ranges;
	uint32_t range_count, table;
};

struct textbook {
	SJ_VEC(struct table) tables;
	SJ_VEC(struct map) maps;
	size_t maps_each;
	struct sj_arena names;
	struct symjet_frame frames[BATCH_ROWS];
};

// For any struct that begins with its start.
static int compare_starts(const void *a, const void *b)
{
	return SJ_ORDER(*(const uint64_t *)a, *(const uint64_t *)b);
}

static int compare_to_range(const void *key, const void *item)
{
	uint64_t addr = *(const uint64_t *)key;
	const struct range *range = item;
	return addr < range->start ? -1 : addr - range->start >= range->size;
}

static void add_function(struct textbook *textbook, const struct sj_symbol *symbol)
{
	struct table *table = &textbook->tables.at[textbook->tables.count - 1];
	if (table->ranges.count) {
		struct range *last = &table->ranges.at[table->ranges.count - 1];
		if (last->start == symbol->start)
			return;
		last->size = SJ_MIN(last->size, symbol->start - last->start);
	}
	const char *name = sj_arena_copy(&textbook->names, symbol->name, symbol->length);
	MUST_ALLOC(name && sj_vec_push(&table->names, name));
	MUST_ALLOC(sj_vec_push(&table->ranges, (struct range){symbol->start, symbol->size}));
}

// Adds one table, or for a kallsyms one for the kernel and one for each module.
static void load(struct textbook *textbook, const struct image *image)
{
	bool is_kallsyms = image->kind == IMAGE_KALLSYMS;
	SJ_AUTO(symbol_file_deinit) struct symbol_file file = {0};
	MUST(symbol_file_read(&file, image->path, is_kallsyms));
	if (!is_kallsyms)
		sj_vec_sort(&file.symbols, compare_starts);
	int owner = -1;
	SJ_EACH (symbol, &file.symbols) {
		if (!(symbol->flags & SJ_SYMBOL_CODE) ||
		    !(is_kallsyms || symbol->flags & SJ_SYMBOL_SIZED))
			continue;
		if (symbol->owner != owner)
			MUST_ALLOC(sj_vec_push(&textbook->tables, (struct table){0}));
		owner = symbol->owner;
		add_function(textbook, symbol);
	}
}

static void add_map(struct textbook *textbook, const struct mapping *mapping)
{
	const struct table *table = &textbook->tables.at[mapping->image];
	struct map map = {.range = {mapping->start, mapping->length},
			  .bias = mapping->bias,
			  .since = mapping->time,
			  .ranges = table->ranges.at,
			  .range_count = (uint32_t)table->ranges.count,
			  .table = (uint32_t)mapping->image};
	MUST_ALLOC(sj_vec_push(&textbook->maps, map));
}

static void map_kernel(struct textbook *textbook)
{
	for (size_t i = 0; i < textbook->tables.count; i++) {
		const struct table *table = &textbook->tables.at[i];
		const struct range *first = table->ranges.at;
		const struct range *last = first + table->ranges.count - 1;
		add_map(textbook,
			&(struct mapping){.start = first->start,
					  .length = last->start + last->size - first->start,
					  .image = i});
	}
	textbook->maps_each = textbook->maps.count;
}

static void map_processes(struct textbook *textbook, const struct scene *scene)
{
	size_t each = textbook->maps_each = scene->maps_each;
	MUST_ALLOC(textbook->tables.at && sj_vec_reserve(&textbook->maps, each));
	for (size_t process = 0; process < scene->process_count; process++) {
		for (size_t i = 0; i < each; i++)
			add_map(textbook, &scene->mappings[process * each + i]);
		qsort(&textbook->maps.at[process * each], each, sizeof(struct map), compare_starts);
	}
}

static void *open_textbook(const struct peer *peer, const struct scene *scene)
{
	(void)peer;
	struct textbook *textbook = allocate(1, sizeof *textbook);
	for (size_t i = 0; i < scene->image_count; i++)
		load(textbook, &scene->images[i]);
	if (scene_is_kernel(scene))
		map_kernel(textbook);
	else
		map_processes(textbook, scene);
	return textbook;
}

// `back` is 1 for a return address.
static inline struct symjet_frame look_up(const struct map *maps, size_t count, uint64_t addr,
					  uint64_t time, uint64_t back)
{
	uint64_t key = addr - back;
	const struct map *map = bsearch(&key, maps, count, sizeof *maps, compare_to_range);
	if (!map || time < map->since)
		return (struct symjet_frame){0, SYMJET_NO_MAP, 0};
	key -= map->bias;
	const struct range *range =
		bsearch(&key, map->ranges, map->range_count, sizeof *range, compare_to_range);
	if (!range)
		return (struct symjet_frame){key, SYMJET_NO_SYMBOL, map->table};
	return (struct symjet_frame){key + back - range->start,
				     SYMJET_FIRST_SYMBOL + (uint32_t)(range - map->ranges),
				     map->table};
}

static void resolve(void *state, const struct workload *workload, size_t first, size_t count)
{
	struct textbook *textbook = state;
	const struct map *maps = textbook->maps.at;
	const uint64_t *addrs = workload->addrs + first;
	size_t each = textbook->maps_each;
	if (!workload->pids) {
		for (size_t i = 0; i < count; i++)
			textbook->frames[i] = look_up(maps, each, addrs[i], UINT64_MAX, 0);
		return;
	}
	const uint32_t *pids = workload->pids + first, *flags = workload->flags + first;
	const uint64_t *times = workload->times + first;
	for (size_t i = 0; i < count; i++)
		textbook->frames[i] = look_up(maps + (pids[i] - FIRST_PID) * each, each, addrs[i],
					      times[i], (flags[i] & SYMJET_ADDR_RETURN) != 0);
}

static struct answer answer(void *state, size_t index)
{
	const struct textbook *textbook = state;
	const struct symjet_frame *frame = &textbook->frames[index];
	if (symjet_frame_status(frame) != SYMJET_RESOLVED)
		return (struct answer){0};
	const struct table *table = &textbook->tables.at[frame->dso];
	return (struct answer){table->names.at[frame->symbol - SYMJET_FIRST_SYMBOL], frame->offset};
}

static void close_textbook(void *state)
{
	struct textbook *textbook = state;
	SJ_EACH (table, &textbook->tables) {
		free(table->ranges.at);
		free(table->names.at);
	}
	free(textbook->tables.at);
	free(textbook->maps.at);
	sj_arena_deinit(&textbook->names);
	free(textbook);
}

PEER(.name = "textbook", .is_exact = true, .open = open_textbook, .resolve = resolve,
     .answer = answer, .close = close_textbook)
