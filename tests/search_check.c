// Compares every search routine that this CPU runs with a linear scan. It needs only
// base/, index/ and support/random_table.c, so it is easy to cross-compile.
//
// Usage: search-check [SEEDS]
#include <inttypes.h>
#include <string.h>

#include "index/search.h"
#include "support/random_table.h"
#include "support/require.h"

enum {
	FIRST_ID = 100,
	DSO = 7,
	MAX_MAPS = 400, // enough for a tree of three levels
};

// The odd ones have several runs, and return addresses.
enum entry {
	IN_MAPS,
	IN_MIXED_MAPS,
	IN_RANGE,
	IN_MIXED_RANGES,
	ENTRY_COUNT
};

// One table, mapped in disjoint pieces that each have their own bias.
struct scene {
	struct random_table raw;
	struct sj_table table;
	struct sj_view view;
	sj_view_link link;
	struct sj_range whole;
	struct sj_node *root;
	struct sj_flat *flat;
	size_t map_count;
	uint64_t starts[MAX_MAPS];
	struct sj_range maps[MAX_MAPS];
};

struct row {
	uint64_t addr;
	bool is_return, in_kernel;
};

// Addresses that were checked, and that a label names inside a symbol that yields.
static unsigned long labels_inside;

static void scene_init(struct scene *scene, enum shape shape, struct rng *rng)
{
	const struct random_table *raw = &scene->raw;
	random_table_init(&scene->raw, shape, rng);
	REQUIRE(sj_table_init(&scene->table, raw->symbols, raw->count) == SYMJET_OK);
	scene->view = sj_view_of(&scene->table, scene->table.hot.base, UINT64_MAX, FIRST_ID, true);
	scene->link = &scene->view;
	scene->whole = (struct sj_range){.last = UINT64_MAX, .link = &scene->link, .id = DSO};
	scene->root = NULL;
	scene->map_count = 1 + rng_below(rng, rng_one_in(rng, 2) ? 3 : MAX_MAPS);
	// From the top down, so that the first map ends at 2^64.
	for (size_t i = 0; i < scene->map_count; i++) {
		uint64_t skip = rng_one_in(rng, 2) ? rng_below(rng, raw->extent / 2) : 0;
		uint64_t length = raw->extent - skip -
				  (rng_one_in(rng, 2) ? rng_below(rng, raw->extent / 2) : 0);
		uint64_t start = scene->starts[i] = -((uint64_t)i << 55) - length;
		scene->maps[i] = (struct sj_range){.last = start + length - 1,
						   .bias = start - raw->base - skip,
						   .link = &scene->link,
						   .id = DSO};
		REQUIRE(sj_ranges_assign(&scene->root, NULL, start, &scene->maps[i]));
	}
	REQUIRE((scene->flat = sj_flat_create(scene->root)));
}

static void scene_deinit(struct scene *scene)
{
	sj_flat_release(scene->flat);
	sj_tree_release(scene->root, NULL);
	sj_table_deinit(&scene->table);
}

// Where the address lies in the table. False if it is not mapped.
static bool translate(const struct scene *scene, bool by_maps, uint64_t *addr)
{
	for (size_t i = 0; by_maps && i < scene->map_count; i++)
		if (*addr >= scene->starts[i] && *addr <= scene->maps[i].last) {
			*addr -= scene->maps[i].bias;
			return true;
		}
	return !by_maps;
}

static const struct sj_symbol *scan(const struct scene *scene, bool by_maps, uint64_t addr)
{
	return translate(scene, by_maps, &addr) ? random_table_scan(&scene->raw, addr) : NULL;
}

static bool is_symbol(const struct scene *scene, uint32_t number, const struct sj_symbol *expected)
{
	struct symjet_symbol symbol;
	return sj_table_symbol(&scene->table, number, &symbol) &&
	       !strcmp(symbol.name, expected->name) && symbol.objdump_addr == expected->start;
}

static bool is_right(const struct scene *scene, bool by_maps, struct row row,
		     struct symjet_frame frame)
{
	const struct sj_symbol *at = scan(scene, by_maps, row.addr),
			       *before = row.is_return && row.addr
						 ? scan(scene, by_maps, row.addr - 1)
						 : NULL;
	const struct sj_symbol *expected = before && (!row.in_kernel || !at) ? before : at;
	if (frame.dso != DSO || !translate(scene, by_maps, &row.addr))
		return false;
	if (!expected)
		return frame.symbol == SYMJET_NO_SYMBOL && frame.offset == row.addr;
	return is_symbol(scene, frame.symbol - FIRST_ID, expected) &&
	       frame.offset == row.addr - expected->start;
}

static bool plain_search_is_right(const struct scene *scene, uint64_t addr)
{
	const struct sj_symbol *expected = random_table_scan(&scene->raw, addr);
	struct sj_hit hit;
	if (!sj_table_find(&scene->table, addr, &hit))
		return !expected;
	return expected && is_symbol(scene, hit.symbol, expected) &&
	       hit.symbol_start == expected->start;
}

static void run(const struct sj_search *search, bool by_maps, const struct scene *scene,
		struct sj_chunk *chunk, struct rng *rng)
{
	chunk->columns.flags = chunk->flags;
	search->find_runs(chunk);
	for (struct sj_run *at = chunk->runs; at < chunk->runs + chunk->run_count; at++) {
		at->flat = rng_one_in(rng, 2) ? scene->flat : NULL;
		at->root = at->flat ? NULL : scene->root;
		at->in_kernel = chunk->flags && chunk->flags[at->first] & SYMJET_ADDR_KERNEL;
		chunk->ranges[at->first] = &scene->whole;
	}
	(by_maps ? search->in_runs : search->in_ranges)(chunk);
}

// Returns how many rows the routine answered, or -1 after reporting a wrong one.
static long check_chunk(const struct sj_search *search, enum entry entry, const struct scene *scene,
			struct rng *rng)
{
	uint64_t addrs[SJ_CHUNK];
	uint32_t flags[SJ_CHUNK] = {0};
	struct symjet_frame frames[SJ_CHUNK] = {{0}};
	struct sj_chunk chunk = {.count = rng_one_in(rng, 2) ? SJ_CHUNK
							     : 1 + rng_below(rng, SJ_CHUNK),
				 .addrs = addrs,
				 .flags = entry % 2 ? flags : NULL,
				 .frames = frames};
	bool by_maps = entry < IN_RANGE, skewed = rng_one_in(rng, 2);
	for (size_t i = 0; i < chunk.count; i++) {
		size_t map = skewed && !rng_one_in(rng, 8) ? 0 : rng_below(rng, scene->map_count);
		addrs[i] = random_table_addr(&scene->raw, rng);
		REQUIRE(plain_search_is_right(scene, addrs[i]));
		labels_inside += random_table_yields_at(&scene->raw, addrs[i]);
		addrs[i] += by_maps ? scene->maps[map].bias : 0;
		flags[i] = entry % 2 && rng_one_in(rng, 2) ? SYMJET_ADDR_RETURN : 0;
		flags[i] |= entry % 2 && rng_one_in(rng, 8) ? (uint32_t)rng_below(rng, 2)
			    : i                             ? flags[i - 1] & SYMJET_ADDR_KERNEL
							    : 0;
	}
	run(search, by_maps, scene, &chunk, rng);

	bool is_left[SJ_CHUNK] = {false};
	for (size_t i = 0; i < chunk.left_count; i++) {
		REQUIRE(chunk.left[i] < chunk.count && !is_left[chunk.left[i]]);
		is_left[chunk.left[i]] = true;
	}
	size_t misses = 0;
	for (size_t i = 0; i < chunk.count; i++) {
		if (is_left[i])
			continue;
		misses += frames[i].symbol == SYMJET_NO_SYMBOL;
		if (!is_right(scene, by_maps,
			      (struct row){addrs[i], flags[i] & SYMJET_ADDR_RETURN,
					   flags[i] & SYMJET_ADDR_KERNEL},
			      frames[i])) {
			fprintf(stderr,
				"entry %d, flags %u: %#" PRIx64 " gave symbol %u+%#" PRIx64 "\n",
				entry, flags[i], addrs[i], frames[i].symbol, frames[i].offset);
			return -1;
		}
	}
	REQUIRE(misses == chunk.misses);
	return (long)(chunk.count - chunk.left_count);
}

static void check_get(const struct sj_search *search, const struct scene *scene)
{
	for (size_t i = 0; i < scene->map_count; i++) {
		const struct sj_range *range = sj_search_get(search, scene->root, scene->starts[i]);
		REQUIRE(range && range->last == scene->maps[i].last);
		REQUIRE(!sj_search_get(search, scene->root, scene->starts[i] - 1));
	}
}

static bool check_routine(enum symjet_search which, unsigned long seeds)
{
	const struct sj_search *search = sj_search_select(which);
	static struct scene scene;
	long answered = 0;
	labels_inside = 0;
	for (unsigned long seed = 0; seed < seeds; seed++) {
		struct rng rng = {seed};
		scene_init(&scene, (enum shape)(seed % SHAPE_COUNT), &rng);
		check_get(search, &scene);
		for (enum entry entry = IN_MAPS; entry < ENTRY_COUNT; entry++) {
			long count = check_chunk(search, entry, &scene, &rng);
			if (count < 0) {
				fprintf(stderr, "%s: wrong with seed %lu\n",
					symjet_search_name(which), seed);
				return false;
			}
			answered += count;
		}
		scene_deinit(&scene);
	}
	printf("%s: %ld answers equal a linear scan\n", symjet_search_name(which), answered);
	REQUIRE(labels_inside);
	// A routine that left every row to the plain search would never be wrong.
	return (unsigned long)answered >= seeds * SJ_CHUNK / 2;
}

int main(int argc, char **argv)
{
	unsigned long seeds = argc > 1 ? strtoul(argv[1], NULL, 10) : 350;
	bool passed = true;
	for (enum symjet_search which = SYMJET_SEARCH_SCALAR; symjet_search_name(which); which++)
		if (symjet_search_supported(which))
			passed &= check_routine(which, seeds);
	return !passed;
}
