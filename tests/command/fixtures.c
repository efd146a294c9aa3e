// Writes the command's test files into the current directory, which is then a --symfs.
#include <string.h>

#include "support/elf_writer.h"
#include "support/files.h"
#include "support/perf_writer.h"
#include "support/rng.h"
#include "support/saved_stacks.h"

#define ELF(path, ...) elf_write(path, &(struct elf_file){__VA_ARGS__})
#define SAMPLE(...) perf_sample(writer, (struct perf_sample){__VA_ARGS__})

#define BASE 0x7f0000000000
#define K 0xffffffff81000000
#define SLIDE 0x2000000
#define SECOND 1000000000ULL
#define GO_PART "aaaaaaaaaaaaaaaaaaaa"
#define HOSTILE "a\tb\nc;d\033[1m\xff<&\"'>]]>\\\xc3\xa9"

static void put_text(const char *path, const char *text)
{
	file_write(path, "w", text, strlen(text));
}

static void put_symbol_files(void)
{
	static const uint8_t ends_with_call[TEXT_SIZE] = {[0x100 - 5] = 0xe8}; // main does
	ELF("lib/app", .build_id = "aa11",
	    .sections = SECTIONS(CODE(".text", TEXT_ADDR, TEXT_SIZE, .offset = TEXT_OFFSET,
				      .data = ends_with_call)),
	    .symbols =
		    SYMBOLS(FUNC("main", TEXT_ADDR, 0x100), FUNC("work", TEXT_ADDR + 0x100, 0x100),
			    FUNC("_ZN2ns4leafEv", TEXT_ADDR + 0x200, 0x100)));
	ELF("lib/stripped", .build_id = "bb22",
	    .dynamic_symbols = SYMBOLS(FUNC("exported", TEXT_ADDR, 0x100)));
	const struct elf_symbol *hidden = SYMBOLS(FUNC("hidden", TEXT_ADDR + 0x100, 0x100));
	ELF("store/.build-id/bb/22.debug", .build_id = "bb22", .symbols = hidden, .is_debug = true);
	ELF("cache/.build-id/bb/22/elf", .build_id = "bb22", .symbols = hidden);
	ELF("lib/" HOSTILE, .symbols = SYMBOLS(FUNC(HOSTILE, TEXT_ADDR, 0x100)));
	ELF("lib/s390", .is_big_endian = true, .is_32_bit = true, .machine = EM_S390);
	static const char go_note[] =
		"\4\0\0\0\x53\0\0\0\4\0\0\0Go\0\0" GO_PART "/" GO_PART "/" GO_PART "/" GO_PART;
	ELF("go", .symbols = SYMBOLS(FUNC("main", TEXT_ADDR, 0x100)),
	    .sections = SECTIONS(CODE(".text", TEXT_ADDR, TEXT_SIZE, .offset = TEXT_OFFSET),
				 {.name = ".note.go.buildid",
				  .type = SHT_NOTE,
				  .size = sizeof go_note,
				  .data = go_note}));
	ELF("vdso", .dynamic_symbols = SYMBOLS(FUNC("time", TEXT_ADDR, 0x100)));
	// Calls end at 0x108 and 0x110, and none at 0x120.
	static const uint8_t calls[0x1000] = {[0x103] = 0xe8, [0x10b] = 0xe8};
	ELF("vmlinux", .type = ET_EXEC,
	    .sections = SECTIONS(CODE(".text", K, sizeof calls, .data = calls)),
	    .symbols = SYMBOLS(LABEL("_text", K, 0), FUNC("schedule", K + 0x100, 0x80),
			       FUNC("idle", K + 0x200, 0x80)));
	ELF("calls.ko", .type = ET_REL,
	    .sections = SECTIONS(CODE(".text", 0, sizeof calls, .data = calls)),
	    .symbols = SYMBOLS(FUNC("probe", 0x100, 0x80, .section = ".text")));
	ELF("lib/modules/6.1/m.ko", .type = ET_REL,
	    .sections = SECTIONS(CODE(".text", 0, 0x100), CODE(".text.cold", 0, 0x100)),
	    .symbols = SYMBOLS(FUNC("probe", 0, 0x100, .section = ".text"),
			       FUNC("cold", 0, 0x100, .section = ".text.cold")));
	put_text("proc/kallsyms", "ffffffff83000000 T _text\n"
				  "ffffffff83000100 T schedule\n"
				  "ffffffff83000200 T idle\n");
	put_text("tmp/perf-100.map", "7f0000001000 100 JS:*hot app.js:1\n");
}

static void map(struct perf_writer *writer, uint32_t pid, uint64_t page, const char *path)
{
	perf_map(writer, (struct perf_map){.pid = pid,
					   .start = BASE + page * TEXT_SIZE,
					   .length = TEXT_SIZE,
					   .pgoff = TEXT_OFFSET,
					   .path = path});
}

static void start(struct perf_writer *writer, uint32_t pid, const char *comm, const char *path)
{
	perf_comm(writer, (struct perf_task){.pid = pid, .comm = comm, .is_exec = true});
	map(writer, pid, 0, path);
}

// Five samples of cycles and one of faults. The first event has none.
static void put_small(const char *path, struct perf_writer *writer)
{
	static const char *const names[] = {"dummy:u", "cycles:P", "faults"};
	for (size_t i = 0; i < 3; i++)
		writer->events[i] =
			(struct perf_type){.name = names[i], PERF_USUAL_FIELDS | PERF_SAMPLE_ID};
	perf_kernel(writer, "_text", K + SLIDE);
	start(writer, 100, "app", "/lib/app");
	map(writer, 100, 1, "//anon");
	start(writer, 200, "Web Content", "/lib/app");
	map(writer, 200, 1, "/lib/missing");
	SAMPLE(100, 101, .cpu = 1, .event = 1, .time = SECOND + 1234, .period = 10,
	       .chain = CHAIN(BASE + 0x204, BASE + 0x110, BASE + 0x10));
	SAMPLE(100, .event = 1, .time = 2 * SECOND, .period = 20,
	       .chain = CHAIN(BASE + 0x208, BASE + 0x110, BASE + 0x10));
	SAMPLE(100, .event = 1, .time = 3 * SECOND, .period = 300, .mode = PERF_RECORD_MISC_KERNEL,
	       .chain = CHAIN(K + SLIDE + 0x101, PERF_CONTEXT_USER, BASE + 0x1001, BASE + 0x10));
	for (int i = 0; i < 2; i++)
		perf_round(writer);
	SAMPLE(200, .event = 2, .time = 4 * SECOND, .period = 1, .ip = BASE + 0x100);
	SAMPLE(200, .event = 1, .time = 5 * SECOND, .period = 4,
	       .chain = CHAIN(BASE + 0x101, BASE + 0x120, BASE + 0x10));
	SAMPLE(200, .event = 1, .time = 6 * SECOND, .period = 5,
	       .chain = CHAIN(BASE + 0x1001, 0x10));
	perf_write(path, writer);
}

static void put_flat(const char *path, uint64_t lost_records, struct perf_writer *writer)
{
	writer->events->fields =
		PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_STACK_USER;
	writer->events->fixed_period = 250000;
	start(writer, 100, "app", "/lib/app");
	SAMPLE(100, .time = SECOND, .ip = BASE + 1);
	perf_lost(writer, lost_records, 9);
	perf_write(path, writer);
}

static void put_hostile(struct perf_writer *writer)
{
	writer->events->name = HOSTILE;
	start(writer, 100, "#\t\n;\033\xff<&\"", "/lib/" HOSTILE);
	SAMPLE(100, .period = 1, .chain = CHAIN(BASE, BASE + 1));
	perf_write("hostile.data", writer);
}

static void put_letters(struct perf_writer *writer)
{
	static const uint32_t pids[] = {7, 12345, 4194303};
	for (size_t i = 0; i < sizeof pids / sizeof *pids; i++) {
		start(writer, pids[i], "t", "/lib/app");
		SAMPLE(pids[i], .period = 1, .chain = CHAIN(BASE));
	}
	perf_write("letters.data", writer);
}

// Many chunks, in which processes come and go and files are met in no fixed order.
static void put_long(struct perf_writer *writer)
{
	static const char *const paths[] = {"/lib/app", "/lib/stripped", "/lib/missing", "//anon",
					    ("/lib/" HOSTILE)};
	struct rng rng = {1};
	perf_kernel(writer, "_text", K + SLIDE);
	for (int i = 0; i < 20000; i++) {
		uint32_t pid = 100 + (uint32_t)rng_below(&rng, 8);
		if (rng_one_in(&rng, 200))
			start(writer, pid, rng_one_in(&rng, 2) ? "one" : "two", paths[0]);
		if (rng_one_in(&rng, 10))
			map(writer, pid, rng_below(&rng, 2), paths[rng_below(&rng, 5)]);
		uint64_t chain[6] = {0};
		for (uint64_t depth = 1 + rng_below(&rng, 5); depth--;)
			chain[depth] =
				BASE + rng_below(&rng, 2) * TEXT_SIZE + rng_below(&rng, 8) * 99;
		SAMPLE(pid, .period = 1 + rng_below(&rng, 9), .chain = chain,
		       .time = writer->time + rng_below(&rng, 3));
		if (i % 500 == 0)
			perf_round(writer);
	}
	perf_write("long.data", writer);
}

// Stacks that end in every way. One library has its rules in .debug_frame, and is only a caller.
static void put_unwound(void)
{
	const uint64_t other = 0x10000;
	struct perf_writer writer = {.events[0].fields = PERF_SAMPLE_RAW};
	saved_write_library("opt/unwound", (struct cfi_file){.elf.build_id = "cc33"},
			    (struct cfi_bytes)CFI(""));
	saved_write_library("lib/caller", (struct cfi_file){.is_debug_frame = true},
			    (struct cfi_bytes)CFI(""));
	saved_set_up(&writer, EM_X86_64, 48);
	saved_map_library(&writer, 100, "/opt/unwound");
	perf_map(&writer, (struct perf_map){100, .start = SAVED_CODE + other, TEXT_SIZE,
					    TEXT_OFFSET, .path = "/lib/caller"});
	map(&writer, 100, 0, "/lib/missing");
	const uint64_t *const stacks[] = {
		CHAIN(SAVED_MID + other + 1, SAVED_START + 1),
		CHAIN(SAVED_MID + 1, SAVED_MID + 1, SAVED_MID + 1, SAVED_START + 1),
		CHAIN(BASE + 1),
		CHAIN(SAVED_BARE + 1),
		CHAIN(SAVED_BARE + 2),
		NULL,
	};
	for (size_t i = 0; i < sizeof stacks / sizeof *stacks; i++)
		saved_sample(&writer, EM_X86_64, (struct perf_sample){.pid = 100},
			     stacks[i] ? SAVED_LEAF : 0x10, stacks[i]);
	perf_lost_total(&writer, 12, true);
	perf_write("unwound.data", &writer);
}

static void put_threads(struct perf_writer *writer)
{
	start(writer, 100, "app", "/lib/app");
	SAMPLE(100, .time = 3 * SECOND, .ip = BASE);
	perf_write_part("threads.data/data.0", writer);
	SAMPLE(100, .time = 2 * SECOND, .ip = BASE + 0x100);
	perf_write_part("threads.data/data.1", writer);
	perf_round(writer);
	perf_write("threads.data/data", writer);
}

// An event for each further source of stacks, a date, and more commands than info shows.
static void put_varied(struct perf_writer *writer)
{
	const uint64_t fields = PERF_USUAL_FIELDS | PERF_SAMPLE_ID;
	writer->events[0] = (struct perf_type){"deferred", fields, .defers = true};
	writer->events[1] = (struct perf_type){"calls", fields | PERF_SAMPLE_BRANCH_STACK,
					       .branch_format = PERF_SAMPLE_BRANCH_CALL_STACK};
	writer->events[2] = (struct perf_type){"offcpu-time", fields, .is_bpf_output = true};
	writer->wall_ns = 1000000000 * SECOND;
	writer->clock_ns = 3 * SECOND;
	for (uint32_t pid = 1; pid <= 50; pid++) {
		start(writer, pid, pid <= 6 ? "many" : (char[]){(char)('A' + pid), 0}, "/lib/app");
		SAMPLE(pid, .time = SECOND + pid * SECOND / 10, .period = 1, .chain = CHAIN(BASE));
	}
	SAMPLE(5, .event = 2, .time = UINT64_MAX << 32, .period = 9, .chain = CHAIN(BASE));
	perf_write("varied.data", writer);
}

int main(void)
{
	put_symbol_files();
	put_small("small.data", &(struct perf_writer){0});
	put_small("pipe.data", &(struct perf_writer){.is_pipe = true});
	put_small("killed.data", &(struct perf_writer){.is_killed = true});
	put_small("foreign.data",
		  &(struct perf_writer){.is_big_endian = true, .compression = PERF_COMPRESSED2});
	put_flat("flat.data", 7, &(struct perf_writer){0});
	put_flat("lost-samples.data", 0, &(struct perf_writer){0});
	put_hostile(&(struct perf_writer){0});
	put_letters(&(struct perf_writer){0});
	put_long(&(struct perf_writer){0});
	put_unwound();
	put_varied(&(struct perf_writer){0});
	put_threads(&(struct perf_writer){.has_parts = true, .compression = PERF_COMPRESSED});
	return 0;
}
