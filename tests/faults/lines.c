// Scenarios that find, compile, fetch and copy source lines.
#include "attempt.h"
#include "inject.h"
#include "support/chain_text.h"
#include "support/dwarf_writer.h"

#define EXPECT_CHAIN(runtime_addr, expected) \
	do { \
		char text[CHAIN_TEXT_MAX]; \
		ATTEMPT(chain_text(engine, (struct symjet_batch){.pid = PID}, runtime_addr, true, \
				   text)); \
		CHECK_SEEING(strstr(text, expected), text); \
	} while (0)

#define DEEPEST "/usr/include/c.h:30:3 < middle /build/inc/b.h:21:4 < alias /build/a.c:11:2"

// An alias makes the reader look for signs of folding.
static void prepare_lines(void)
{
	// With enough symbols for an index to have several groups.
	static struct elf_symbol symbols[300] = {FUNC("alias", TEXT_ADDR, 0x40)};
	for (uint64_t i = 1; i + 1 < SJ_COUNT(symbols); i++)
		symbols[i] = (struct elf_symbol)FUNC("f", TEXT_ADDR + 0x200 + i, 1);
	ELF("lines", .build_id = "cc33", .symbols = symbols);
	dwarf_write(".build-id/cc/33.dwarf",
		    &(struct dwarf_program){dwarf_sample, .shares_origins = true,
					    .has_aranges = true, .filler = 1100000,
					    .elf = {.build_id = "cc33", .symbols = symbols}});
}

static void map_lines(uint32_t threads)
{
	struct symjet_event map = map_event(PID, 0, "/lines");
	start_engine(threads, false);
	ATTEMPT(symjet_update(engine, &map, 1));
}

static void load_lines(void)
{
	map_lines(1);
	EXPECT_CHAIN(BASE + 0x18, DEEPEST);
	EXPECT_CHAIN(BASE + 0x100, SAMPLE_OTHER);
}

static void load_lines_in_parallel(void)
{
	uint32_t dso;
	char early[CHAIN_TEXT_MAX];
	map_lines(3);
	ATTEMPT(symjet_dso_find(engine, PID, 0, "lines", &dso));
	ATTEMPT(symjet_preload(engine, &dso, 1));
	ATTEMPT(chain_text(engine, (struct symjet_batch){.pid = PID, .options = SYMJET_NO_WAIT},
			   BASE + 0x100, false, early));
	ATTEMPT(symjet_preload_lines(engine, &dso, 1));
	EXPECT_CHAIN(BASE + 0x18, DEEPEST);
}

// A module with its relocations, and with one unit's entries in a .dwo.
static void prepare_module(void)
{
	put_text("m.cc", "namespace { void inner() { __asm__ volatile(\"nop\"); } }\n"
			 "extern \"C\" void probe() { inner(); }\n");
	put_text("lib/modules/6.1/.keep", "");
	// NOLINTNEXTLINE(cert-env33-c)
	CHECK(!system("cd lib/modules/6.1 && c++ -g -O2 -gsplit-dwarf "
		      "-fcf-protection=none -c ../../../m.cc && mv m.o m.ko"));
	put_text("kallsyms", "ffffffff81000000 T _text\nffffffffc0000000 t probe\t[m]\n");
}

static void load_module(void)
{
	struct symjet_kernel kernel = {.size = sizeof kernel, .kallsyms = "kallsyms"};
	struct symjet_collection to = {.size = sizeof to, .directory = "lines-copy"};
	start_engine(1, false);
	ATTEMPT(symjet_add_kernel(engine, &kernel));
	EXPECT_CHAIN(0xffffffffc0000000, "inner ");
	ATTEMPT(symjet_collect_process(engine, SYMJET_KERNEL_PID, &to));
}

static void make_and_use_index(void)
{
	struct symjet_cache_options search = {
		.size = sizeof search, .debug_dirs = (const char *[]){".", NULL}, .threads = 1};
	struct symjet_indexing indexing = {sizeof indexing, "indexes",
					   (const char *[]){"lines", NULL}, .search = &search};
	ATTEMPT(symjet_index(&indexing));
	struct symjet_event map = map_event(PID, 0, NULL);
	start_engine(1, false);
	ATTEMPT(symjet_dso_open(engine, "indexes/.build-id/cc/33.symjet", NULL, &map.dso));
	ATTEMPT(symjet_update(engine, &map, 1));
	EXPECT_CHAIN(BASE + 0x18, DEEPEST);
	ATTEMPT(symjet_preload(engine, &map.dso, 1));
	EXPECT_CHAIN(BASE + 0x18, DEEPEST);
}

static void symbolize(void)
{
	uint64_t addrs[] = {0, BASE + 0x18};
	struct symjet_batch batch = {sizeof batch, SJ_COUNT(addrs), addrs, .pid = PID};
	struct symjet_answers *answers;
	char text[CHAIN_TEXT_MAX];
	map_lines(1);
	ATTEMPT(symjet_symbolize(engine, &batch, 0, &answers));
	levels_text(answers->at[1].levels, answers->at[1].depth, text);
	symjet_answers_destroy(answers);
	CHECK_SEEING(strstr(text, DEEPEST), text);
}

const struct scenario line_scenarios[] = {
	{"lines", prepare_lines, load_lines},
	{"lines in parallel", prepare_lines, load_lines_in_parallel},
	{"symbolize", prepare_lines, symbolize},
	{"index", prepare_lines, make_and_use_index},
	{"lines of a module", prepare_module, load_module},
	{0},
};
