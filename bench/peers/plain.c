#include "bench/peers/plain.h"

#include "bench/workloads/symbol_file.h"

// For any struct that begins with its start.
static int compare_starts(const void *a, const void *b)
{
	return SJ_ORDER(*(const uint64_t *)a, *(const uint64_t *)b);
}

static void add_function(struct plain *plain, const struct sj_symbol *symbol)
{
	struct table *table = &plain->tables.at[plain->tables.count - 1];
	if (table->ranges.count) {
		struct range *last = &table->ranges.at[table->ranges.count - 1];
		if (last->start == symbol->start)
			return;
		last->size = SJ_MIN(last->size, symbol->start - last->start);
	}
	const char *name = sj_arena_copy(&plain->strings, symbol->name, symbol->length);
	MUST_ALLOC(name && sj_vec_push(&table->names, name));
	MUST_ALLOC(sj_vec_push(&table->ranges, (struct range){symbol->start, symbol->size}));
	MUST_ALLOC(
		sj_vec_push(&table->starts, (uint32_t)(symbol->start - table->ranges.at->start)));
}

// Adds one table, or for a kallsyms one for the kernel and one for each module.
static void load(struct plain *plain, const struct image *image)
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
			MUST_ALLOC(sj_vec_push(&plain->tables, (struct table){0}));
		owner = symbol->owner;
		add_function(plain, symbol);
	}
}

static struct map map_of(const struct plain *plain, const struct mapping *mapping)
{
	const struct table *table = &plain->tables.at[mapping->image];
	return (struct map){.range = {mapping->start, mapping->length},
			    .bias = mapping->bias,
			    .since = mapping->time,
			    .ranges = table->ranges.at,
			    .starts = table->starts.at,
			    .first_start = table->ranges.at->start,
			    .range_count = (uint32_t)table->ranges.count,
			    .table = (uint32_t)mapping->image};
}

static void add_map(struct plain *plain, const struct mapping *mapping)
{
	MUST_ALLOC(sj_vec_push(&plain->maps, map_of(plain, mapping)));
}

// A process's plug-in is its lowest map.
static void replace_plugins(struct plain *plain, const struct scene *scene)
{
	size_t count = scene->process_count * scene->reloads_each;
	plain->replaced = allocate(count + 1, sizeof *plain->replaced);
	for (size_t i = 0; i < count; i++) {
		struct map *map = &plain->maps.at[i / scene->reloads_each * plain->maps_each];
		plain->replaced[i] = *map;
		*map = map_of(plain, &scene->reloads[i]);
		map->range.size = PLUGIN_ROOM;
		map->older = &plain->replaced[i];
	}
}

static void map_kernel(struct plain *plain)
{
	for (size_t i = 0; i < plain->tables.count; i++) {
		const struct table *table = &plain->tables.at[i];
		const struct range *first = table->ranges.at;
		const struct range *last = first + table->ranges.count - 1;
		add_map(plain, &(struct mapping){.start = first->start,
						 .length = last->start + last->size - first->start,
						 .image = i});
	}
	plain->maps_each = plain->maps.count;
}

static void map_processes(struct plain *plain, const struct scene *scene)
{
	size_t each = plain->maps_each = scene->maps_each;
	MUST_ALLOC(plain->tables.at && sj_vec_reserve(&plain->maps, each));
	for (size_t process = 0; process < scene->process_count; process++) {
		for (size_t i = 0; i < each; i++)
			add_map(plain, &scene->mappings[process * each + i]);
		qsort(&plain->maps.at[process * each], each, sizeof(struct map), compare_starts);
	}
	replace_plugins(plain, scene);
}

void *plain_open(const struct peer *peer, const struct scene *scene)
{
	(void)peer;
	struct plain *plain = allocate(1, sizeof *plain);
	for (size_t i = 0; i < scene->image_count; i++)
		load(plain, &scene->images[i]);
	if (scene_is_kernel(scene))
		map_kernel(plain);
	else
		map_processes(plain, scene);
	return plain;
}

void plain_fetch_names(void *state, size_t count)
{
	struct plain *plain = state;
	for (size_t i = 0; i < count; i++) {
		const struct symjet_frame *frame = &plain->frames[i];
		const struct table *table = &plain->tables.at[frame->dso];
		plain->names[i] = frame->symbol < SYMJET_FIRST_SYMBOL
					  ? NULL
					  : table->names.at[frame->symbol - SYMJET_FIRST_SYMBOL];
	}
}

struct answer plain_answer(void *state, size_t index)
{
	const struct plain *plain = state;
	return (struct answer){plain->names[index], plain->frames[index].offset};
}

void plain_close(void *state)
{
	struct plain *plain = state;
	SJ_EACH (table, &plain->tables) {
		free(table->ranges.at);
		free(table->starts.at);
		free(table->names.at);
	}
	free(plain->tables.at);
	free(plain->maps.at);
	free(plain->replaced);
	sj_arena_deinit(&plain->strings);
	free(plain);
}
