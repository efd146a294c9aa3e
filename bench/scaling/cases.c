#include "cases.h"

#include "base/result.h"
#include "support/elf_writer.h"
#include "support/files.h"
#include "support/jitdump_writer.h"
#include "support/perf_writer.h"
#include "support/require.h"

#define PID 5000000
#define BASE 0x7f0000000000
#define PAGE 0x1000

#define OK(...) REQUIRE((__VA_ARGS__) == SYMJET_OK)

// Each number below `size` once, out of order.
static uint64_t scattered(size_t index, size_t size)
{
	return (uint64_t)index * 1000003 % size;
}

static struct symjet_engine *start(size_t memory_budget)
{
	struct symjet_engine *engine;
	OK(symjet_engine_create(&(struct symjet_options){sizeof(struct symjet_options), ".",
							 .memory_budget = memory_budget,
							 .threads = 1},
				&engine));
	return engine;
}

static struct symjet_event map_event(uint32_t pid, uint64_t time, uint64_t page, const char *path)
{
	return (struct symjet_event){SYMJET_EVENT_MAP, pid,         time, BASE + page * PAGE, PAGE,
				     TEXT_OFFSET,      .path = path};
}

static void apply(struct symjet_engine *engine, struct symjet_event event)
{
	OK(symjet_update(engine, &event, 1));
}

static void expect_name(struct symjet_engine *engine, struct symjet_batch batch, uint64_t addr)
{
	struct symjet_frame frame;
	batch.size = sizeof batch;
	batch.count = 1;
	batch.addrs = &addr;
	OK(symjet_resolve(engine, &batch, &frame));
	REQUIRE(symjet_frame_status(&frame) == SYMJET_RESOLVED);
}

// ---- Symbols ----

// Symbol i starts `step` * i in, and is `length` + `growth` * (size - i) long.
static void write_library(size_t size, uint64_t step, uint64_t length, uint64_t growth)
{
	struct elf_symbol *symbols = calloc(size + 1, sizeof *symbols);
	char(*names)[32] = calloc(size, sizeof *names);
	REQUIRE(symbols && names);
	for (size_t i = 0; i < size; i++) {
		uint64_t number = scattered(i, size);
		snprintf(names[i], sizeof *names, "function_%08x", (unsigned)number);
		symbols[i] = (struct elf_symbol)FUNC(names[i], TEXT_ADDR + step * number,
						     length + growth * (size - number));
	}
	elf_write("library", &(struct elf_file){.sections = SECTIONS(CODE(
							".text", TEXT_ADDR, 32 * size + PAGE,
							.offset = TEXT_OFFSET, .is_hollow = true)),
						.symbols = symbols});
	free(symbols);
	free(names);
}

static void write_symbols(size_t size)
{
	write_library(size, 16, 16, 0);
}

static void write_aliases(size_t size)
{
	write_library(size, 0, 16, 0);
}

static void write_nested(size_t size)
{
	write_library(size, 16, 0, 32);
}

static void load_library(size_t size)
{
	(void)size;
	struct symjet_engine *engine = start(0);
	apply(engine, map_event(PID, 0, 0, "/library"));
	expect_name(engine, (struct symjet_batch){.pid = PID}, BASE);
}

static void write_kallsyms(size_t size)
{
	FILE *file = fopen("kallsyms", "w");
	REQUIRE(file);
	for (size_t i = 0; i < size; i++)
		fprintf(file, "ffffffff8%07zx T function_%08zx\n", 16 * i, i);
	REQUIRE(!fclose(file));
}

static void load_kallsyms(size_t size)
{
	(void)size;
	OK(symjet_add_kernel(start(0), &(struct symjet_kernel){sizeof(struct symjet_kernel),
							       .kallsyms = "kallsyms"}));
}

// ---- Maps and processes ----

static void map_all(struct symjet_engine *engine, size_t size)
{
	SJ_AUTO_FREE struct symjet_event *events = calloc(size, sizeof *events);
	REQUIRE(events);
	for (size_t i = 0; i < size; i++)
		events[i] = map_event(PID, 1, scattered(i, size), "/library");
	OK(symjet_update(engine, events, size));
}

static void maps_at_once(size_t size)
{
	map_all(start(0), size);
}

static void maps_one_by_one(size_t size)
{
	struct symjet_engine *engine = start(0);
	for (size_t i = 0; i < size; i++)
		apply(engine, map_event(PID, 1 + i, scattered(i, size), "/library"));
}

// Each pair of events arrives in the wrong order.
static void late_maps(size_t size)
{
	struct symjet_engine *engine = start(0);
	for (size_t i = 0; i < size; i++)
		apply(engine, map_event(PID, 1 + (i ^ 1), i % 16, i & 16 ? "/one" : "/two"));
}

static void processes(size_t size)
{
	struct symjet_engine *engine = start(0);
	struct symjet_event events[8];
	for (size_t i = 0; i < size; i++) {
		for (size_t page = 0; page < SJ_COUNT(events); page++)
			events[page] =
				map_event((uint32_t)scattered(i, size), 1 + i, page, "/library");
		OK(symjet_update(engine, events, SJ_COUNT(events)));
	}
}

// The parent grows with the count, so copying its maps would show as a square.
static void forks(size_t size)
{
	struct symjet_engine *engine = start(0);
	map_all(engine, size);
	for (uint32_t child = 1; child <= size; child++) {
		apply(engine, (struct symjet_event){SYMJET_EVENT_FORK, child, 2, .parent = PID});
		apply(engine, map_event(child, 3, child, "/other"));
	}
}

static void write_small_library(size_t size)
{
	(void)size;
	write_symbols(1);
}

// None of them can be evicted, however far they are over the budget.
static void held_tables(size_t size)
{
	struct symjet_engine *engine = start(1);
	for (size_t i = 0; i < size; i++) {
		struct symjet_event event = map_event(PID, 0, i, "/library");
		struct symjet_batch batch = {sizeof batch, 1, &event.start, .pid = PID};
		struct symjet_location location;
		struct symjet_names *names;
		event.inode = 1 + i;
		apply(engine, event);
		OK(symjet_convert(engine, &batch, SYMJET_SPACE_OFFSET, &location));
		OK(symjet_names_acquire(engine, location.dso, &names));
	}
}

// ---- JIT code ----

static void write_perf_map(size_t size)
{
	file_make_parents("tmp/map");
	FILE *file = fopen("tmp/perf-5000000.map", "w");
	REQUIRE(file);
	for (size_t i = 0; i < size; i++)
		fprintf(file, "%jx 10 function_%08zx\n",
			(uintmax_t)(BASE + 16 * scattered(i, size)), i);
	REQUIRE(!fclose(file));
}

static void load_perf_map(size_t size)
{
	(void)size;
	struct symjet_engine *engine = start(0);
	apply(engine, map_event(PID, 0, 0, NULL));
	expect_name(engine, (struct symjet_batch){.pid = PID}, BASE);
}

static void write_jitdump(size_t size)
{
	struct blob dump = {0};
	jitdump_header(&dump, PID, 0);
	for (size_t i = 0; i < size; i++)
		jitdump_load(&dump, 1 + i, BASE, 16, i % 2 ? "odd" : "even");
	file_write("jit-5000000.dump", "w", dump.bytes, dump.size);
	free(dump.bytes);
}

// Asks for a tenth of them, by time.
static void load_jitdump(size_t size)
{
	struct symjet_engine *engine = start(0);
	apply(engine, map_event(PID, 0, 1, "/jit-5000000.dump"));
	apply(engine, map_event(PID, 0, 0, NULL));
	for (size_t i = 0; i < size; i += 10)
		expect_name(engine, (struct symjet_batch){.pid = PID, .time = 1 + i}, BASE);
}

// ---- Recordings ----

static void write_recording(size_t size, size_t stacks)
{
	struct perf_writer writer = {0};
	write_symbols(256);
	perf_map(&writer, (struct perf_map){.pid = PID,
					    .start = BASE,
					    .length = PAGE,
					    .pgoff = TEXT_OFFSET,
					    .path = "/library"});
	for (size_t i = 0; i < size; i++) {
		uint64_t chain[9] = {0}, stack = scattered(i, stacks);
		for (size_t depth = 0; depth < 8; depth++)
			chain[depth] = BASE + 8 + 16 * (stack >> 3 * depth & 7);
		perf_sample(&writer, (struct perf_sample){.pid = PID, .chain = chain});
		if (i % 1000 == 0)
			perf_round(&writer);
	}
	perf_write("perf.data", &writer);
}

static void write_samples(size_t size)
{
	write_recording(size, 1000);
}

static void write_stacks(size_t size)
{
	write_recording(size, size);
}

static void report(size_t size)
{
	(void)size;
	execl(SYMJET_COMMAND, "symjet", "report", "-qj1", "--symfs=.", "--format=folded",
	      "-o/dev/null", "perf.data", (char *)NULL);
	abort();
}

const struct scaling_case scaling_cases[] = {
	{"symbols", 200000, write_symbols, load_library},
	{"aliases at one address", 100000, write_aliases, load_library},
	{"nested symbols", 100000, write_nested, load_library},
	{"kallsyms lines", 200000, write_kallsyms, load_kallsyms},
	{"maps in one update", 40000, NULL, maps_at_once},
	{"maps one by one", 10000, NULL, maps_one_by_one},
	{"late maps", 10000, NULL, late_maps},
	{"processes of 8 maps", 5000, NULL, processes},
	{"forks, and maps of their parent", 5000, NULL, forks},
	{"tables held over the budget", 1000, write_small_library, held_tables},
	{"JIT map lines", 100000, write_perf_map, load_perf_map},
	{"reuses of a jitdump address", 20000, write_jitdump, load_jitdump},
	{"samples", 200000, write_samples, report},
	{"distinct stacks", 50000, write_stacks, report},
	{0},
};
