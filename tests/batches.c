// Random batches through the public call, against a linear scan of events and symbols.
#include "support/harness.h"
#include "support/map_model.h"
#include "support/random_table.h"

SUITE(batches);

enum {
	TABLES = 3,
	PROCESSES = 3,
	LAST_TIME = 50,
	MAX_ROWS = 2 * 8192 + 1,
	SEEDS = 4,
};

// What the engine has been told.
static struct random_table tables[TABLES];
static uint32_t dsos[TABLES];
static map_model model;

// How often the scan has met each case.
static struct {
	size_t symbols, gaps, labels_inside;
} met;

static struct {
	uint64_t addrs[MAX_ROWS], times[MAX_ROWS];
	uint32_t pids[MAX_ROWS], dsos[MAX_ROWS], flags[MAX_ROWS];
} columns;

struct row {
	enum symjet_space space;
	uint64_t addr, time;
	uint32_t pid, dso, flags;
};

struct answer {
	uint32_t dso;
	bool in_kernel;
	const struct sj_symbol *symbol;
	uint64_t offset;
};

static void write_table(const struct random_table *table, const char *path)
{
	// A kernel is known by this section.
	const char *text = table->is_kernel ? ".init.text" : ".text";
	struct elf_symbol symbols[RANDOM_TABLE_MAX + 1] = {{0}};
	for (size_t i = 0; i < table->count; i++) {
		const struct sj_symbol *symbol = &table->symbols[i];
		bool is_code = symbol->flags & SJ_SYMBOL_CODE;
		symbols[i] = (struct elf_symbol){
			.name = symbol->name,
			.value = symbol->start,
			.size = symbol->flags & SJ_SYMBOL_SIZED ? symbol->size : 0,
			.section = is_code ? text : ".data",
			.type = !is_code                          ? STT_OBJECT
				: symbol->flags & SJ_SYMBOL_TYPED ? STT_FUNC
								  : STT_NOTYPE,
			.is_local = !(symbol->flags & SJ_SYMBOL_GLOBAL),
			.is_weak = !(symbol->flags & SJ_SYMBOL_STRONG),
		};
	}
	PUT_ELF(path, .symbols = symbols,
		.sections = SECTIONS(CODE(text, table->base, table->extent, .is_hollow = true),
				     DATA(".data", table->base, table->extent, .is_hollow = true)),
		.segments =
			SEGMENTS({TEXT_OFFSET, table->base, table->extent, table->extent, PF_X}));
}

static const struct random_table *table_of(uint32_t dso)
{
	for (size_t i = 0; i < TABLES; i++)
		if (dsos[i] == dso)
			return &tables[i];
	return NULL;
}

static uint32_t random_pid(struct rng *rng)
{
	return rng_one_in(rng, 4) ? SYMJET_KERNEL_PID : 1 + (uint32_t)rng_below(rng, PROCESSES);
}

// Few places, so that maps cut each other, and the kernel's overlap a process's as on s390x.
static struct symjet_event random_map(struct rng *rng)
{
	struct symjet_event event = {.kind = SYMJET_EVENT_MAP, .pid = random_pid(rng)};
	event.time = 1 + rng_below(rng, LAST_TIME);
	event.dso = dsos[rng_one_in(rng, 2) ? 0 : rng_below(rng, TABLES)];
	const struct random_table *table = table_of(event.dso);
	uint64_t skip = rng_one_in(rng, 2) ? rng_below(rng, table->extent / 2) : 0;
	event.length = (table->extent - skip) >> rng_below(rng, 2);
	event.flags = rng_one_in(rng, 4) ? SYMJET_MAP_OBJDUMP : 0;
	event.pgoff = skip + (event.flags ? table->base : TEXT_OFFSET);
	event.start = rng_below(rng, 32) << 40;
	event.start += rng_one_in(rng, 2) ? rng_below(rng, 0x800) : 0;
	if (rng_one_in(rng, event.pid == SYMJET_KERNEL_PID ? 2 : 16))
		event.start = -event.start - event.length;
	return event;
}

static struct answer scan_once(struct row row)
{
	struct answer answer = {row.dso, row.flags & SYMJET_ADDR_KERNEL, NULL, SYMJET_NO_OFFSET};
	bool is_objdump = row.space == SYMJET_SPACE_OBJDUMP;
	if (row.space == SYMJET_SPACE_RUNTIME) {
		bool only_kernel = answer.in_kernel || row.pid == SYMJET_KERNEL_PID;
		const struct symjet_event *map = NULL;
		if (only_kernel || !(row.flags & SYMJET_ADDR_USER))
			map = map_model_find(&model, SYMJET_KERNEL_PID, row.time, row.addr);
		answer.in_kernel = map;
		if (!map && !only_kernel)
			map = map_model_find(&model, row.pid, row.time, row.addr);
		answer.dso = map ? map->dso : 0;
		is_objdump = map && map->flags & SYMJET_MAP_OBJDUMP;
		row.addr += map ? map->pgoff - map->start : 0;
	}
	const struct random_table *table = table_of(answer.dso);
	if (!table || row.flags & SYMJET_ADDR_GUEST)
		return (struct answer){.offset = SYMJET_NO_OFFSET};
	uint64_t into = row.addr - (is_objdump ? table->base : TEXT_OFFSET);
	if (into < table->extent) {
		answer.symbol = random_table_scan(table, table->base + into);
		met.symbols += answer.symbol != NULL;
		met.gaps += !answer.symbol;
		met.labels_inside += random_table_yields_at(table, table->base + into);
	}
	if (answer.symbol)
		answer.offset = table->base + into - answer.symbol->start;
	else if (into < table->extent || !is_objdump)
		answer.offset = TEXT_OFFSET + into;
	return answer;
}

static struct answer scan(struct row row)
{
	struct answer at = scan_once(row);
	if (!(row.flags & SYMJET_ADDR_RETURN) || !row.addr--)
		return at;
	struct answer before = scan_once(row);
	before.offset++;
	bool same_file = !at.dso || at.dso == before.dso;
	return same_file && before.symbol && !(at.in_kernel && at.symbol) ? before : at;
}

static struct row random_row(enum symjet_space space, const struct symjet_event *map,
			     struct rng *rng)
{
	static const uint32_t sides[] = {
		0, 0, 0, SYMJET_ADDR_USER, SYMJET_ADDR_USER, SYMJET_ADDR_KERNEL};
	const struct random_table *table = table_of(map->dso);
	struct row row = {space, random_table_addr(table, rng), 0, map->pid, map->dso, 0};
	if (space == SYMJET_SPACE_RUNTIME ? !map->flags : space == SYMJET_SPACE_OFFSET)
		row.addr += TEXT_OFFSET - table->base;
	if (space == SYMJET_SPACE_RUNTIME)
		row.addr += map->start - map->pgoff;
	if (space == SYMJET_SPACE_RUNTIME && rng_one_in(rng, 16))
		row.addr = map->start + (rng_one_in(rng, 2) ? map->length : 0);
	row.time = rng_one_in(rng, 3) ? 0 : map->time + rng_below(rng, 4) - 1;
	row.pid = rng_one_in(rng, 8) ? (uint32_t)rng_below(rng, PROCESSES + 2) : row.pid;
	row.dso = rng_one_in(rng, 32) ? 999 : row.dso;
	row.flags = sides[rng_below(rng, SJ_COUNT(sides))];
	row.flags |= rng_one_in(rng, 3) ? SYMJET_ADDR_RETURN : 0;
	row.flags |= rng_one_in(rng, 32) ? SYMJET_ADDR_GUEST : 0;
	return row;
}

// Each column is absent, constant or mixed. Most rows may aim at one map.
static struct symjet_batch random_batch(enum symjet_space space, size_t count,
					struct answer *expected, struct rng *rng)
{
	const struct symjet_event *busy = &model.at[rng_below(rng, model.count)];
	struct row common = random_row(space, busy, rng);
	uint64_t mixed = rng_one_in(rng, 3) ? 0 : rng_next(rng), present = mixed | rng_next(rng);
	for (size_t i = 0; i < count; i++) {
		bool strays = rng_one_in(rng, mixed & 1 ? 2 : 8);
		struct row row = random_row(
			space, strays ? &model.at[rng_below(rng, model.count)] : busy, rng);
		columns.addrs[i] = row.addr;
		columns.pids[i] = row.pid = mixed & 1 ? row.pid : common.pid;
		columns.dsos[i] = row.dso = mixed & 1 ? row.dso : common.dso;
		columns.times[i] = row.time = mixed & 2 ? row.time : common.time;
		columns.flags[i] = row.flags = mixed & 4 ? row.flags : common.flags;
		expected[i] = scan(row);
	}
	return (struct symjet_batch){
		.size = sizeof(struct symjet_batch),
		.count = count,
		.space = space,
		.addrs = columns.addrs,
		.pids = present & 1 ? columns.pids : NULL,
		.dsos = present & 1 && space != SYMJET_SPACE_RUNTIME ? columns.dsos : NULL,
		.times = present & 2 ? columns.times : NULL,
		.flags = present & 4 ? columns.flags : NULL,
		.pid = common.pid,
		.dso = space == SYMJET_SPACE_RUNTIME ? 0 : common.dso,
		.time = common.time,
		.flag = common.flags,
	};
}

static bool matches(struct symjet_frame frame, struct answer answer)
{
	char name[32];
	if (frame.dso != answer.dso || frame.offset != answer.offset)
		return false;
	if (!answer.symbol)
		return frame.symbol == (answer.dso ? SYMJET_NO_SYMBOL : SYMJET_NO_MAP);
	return symjet_frame_name(engine, &frame, name, sizeof name) == SYMJET_OK &&
	       !strcmp(name, answer.symbol->name);
}

static void check_batch(enum symjet_space space, size_t count, const char *label, struct rng *rng)
{
	static struct answer expected[MAX_ROWS];
	struct symjet_batch batch = random_batch(space, count, expected, rng);
	SJ_AUTO_FREE struct symjet_frame *frames = calloc(count ? count : 1, sizeof *frames);
	struct symjet_stats before = engine_stats();
	OK(symjet_resolve(engine, &batch, frames));
	struct symjet_stats after = engine_stats();
	for (size_t i = 0; i < count; i++) {
		before.frames[symjet_frame_status(&frames[i])]++;
		if (!matches(frames[i], expected[i]))
			cr_assert_fail("%s, space %d, row %zu of %zu, flags %u: %#" PRIx64
				       " is %s of DSO %u at %#" PRIx64
				       ", not %s of %u at %#" PRIx64,
				       label, space, i, count, columns.flags[i], columns.addrs[i],
				       describe(frames[i]), frames[i].dso, frames[i].offset,
				       expected[i].symbol ? expected[i].symbol->name : "a miss",
				       expected[i].dso, expected[i].offset);
	}
	cr_assert(!memcmp(before.frames, after.frames, sizeof after.frames), "%s: counters", label);
}

static void check_routine(enum symjet_search search, enum shape shape, uint64_t seed)
{
	static const size_t sizes[] = {0, 1, 15, 16, 17, 255, 256, 257, 511, 513},
			    long_sizes[SEEDS] = {8191, 8192, 8193, MAX_ROWS};
	struct rng rng = {seed * SHAPE_COUNT + shape};
	RESTART(.search = search);
	for (size_t i = 0; i < TABLES; i++) {
		random_table_init(&tables[i], i ? (enum shape)rng_below(&rng, SHAPE_COUNT) : shape,
				  &rng);
		write_table(&tables[i], format("%zu.so", i));
		dsos[i] = open_dso(format("%zu.so", i));
	}
	model.count = 0;
	for (size_t count = seed % 2 ? 120 : 3; count--;) {
		struct symjet_event event = random_map(&rng);
		OK(symjet_update(engine, &event, 1));
		map_model_add(&model, event);
	}
	const char *label = format("%s, seed %" PRIu64, symjet_search_name(search), seed);
	check_batch((enum symjet_space)((seed + shape) % 3), long_sizes[seed % SEEDS], label, &rng);
	for (size_t i = 0; i < 4 * SJ_COUNT(sizes); i++)
		check_batch((enum symjet_space)(i % 4 % 3), sizes[i / 4], label, &rng);
}

static void check_shape(enum shape shape)
{
	for (enum symjet_search search = SYMJET_SEARCH_SCALAR; symjet_search_name(search); search++)
		for (uint64_t seed = 0; seed < SEEDS && symjet_search_supported(search); seed++)
			check_routine(search, shape, seed);
	free(model.at);
	cr_expect(met.symbols && met.gaps);
}

Test(batches, routines_equal_a_scan_on_empty_tables)
{
	check_shape(SHAPE_EMPTY);
}

Test(batches, routines_equal_a_scan_on_single_symbol_tables)
{
	check_shape(SHAPE_SINGLE);
}

Test(batches, routines_equal_a_scan_on_ordinary_tables)
{
	check_shape(SHAPE_ORDINARY);
}

Test(batches, routines_equal_a_scan_on_crowded_tables)
{
	check_shape(SHAPE_CROWDED);
}

Test(batches, routines_equal_a_scan_on_nested_and_overlapping_tables)
{
	check_shape(SHAPE_TANGLED);
	cr_expect_gt(met.labels_inside, 0);
}

Test(batches, routines_equal_a_scan_on_wider_than_4_gib_tables)
{
	check_shape(SHAPE_WIDE);
}

Test(batches, routines_equal_a_scan_on_top_of_memory_tables)
{
	check_shape(SHAPE_TOP);
}
