// Scenarios that find, read and copy files.
#include "attempt.h"
#include "inject.h"
#include "support/go_writer.h"
#include "support/jitdump_writer.h"

#include <ftw.h>
#include <stdio.h>
#include <sys/socket.h>
#include <zlib.h>

#define PAGE(number) (BASE + (uint64_t)(number)*TEXT_SIZE)
#define MODULES 0xffffffffc0000000
#define CXX "_ZN2ns4leafEv"
// Decoding its identifier allocates, and what looks like a binder makes it be read twice.
#define RUST "_RNvCs4FGxyzabc_5crateu8gdel_5qa"
#define RUST_NAME "crate::g\303\266del"

static void prepare_library(void)
{
	enum {
		PLT = 0x13000,
		SLOT = 0x15000
	};
	static const uint8_t stub[16] = {0xff, 0x25, (SLOT - PLT - 6) & 0xff,
					 (SLOT - PLT - 6) >> 8};
	struct blob relocation = {0};
	blob_number(&relocation, SLOT, 8);
	blob_number(&relocation, ELF64_R_INFO(1, R_X86_64_JUMP_SLOT), 8);
	blob_number(&relocation, 0, 8);
	struct blob embedded =
		pack(XZ,
		     elf_build(&(struct elf_file){
			     .is_debug = true,
			     .symbols = SYMBOLS(FUNC("embedded", TEXT_ADDR + 0x100, 0x100))}),
		     0);
	ELF("lib/app", .build_id = "aa11",
	    .dynamic_symbols = SYMBOLS(FUNC("exported", TEXT_ADDR, 0x100)),
	    .sections =
		    SECTIONS(CODE(".text", TEXT_ADDR, TEXT_SIZE, .offset = TEXT_OFFSET),
			     CODE(".plt", PLT, sizeof stub, .offset = 0x3000, .data = stub),
			     {".rela.plt", 0x14000, relocation.size, .type = SHT_RELA,
			      .flags = SHF_ALLOC, .data = relocation.bytes},
			     {".gnu_debugdata", .size = embedded.size, .data = embedded.bytes}));
	ELF(".build-id/aa/11.debug", .build_id = "aa11", .is_debug = true,
	    .symbols = SYMBOLS(FUNC(CXX, TEXT_ADDR + 0x200, 0x100),
			       FUNC("nested", TEXT_ADDR + 0x210, 0x10),
			       FUNC(RUST, TEXT_ADDR + 0x300, 0x100)));
	free(relocation.bytes);
	free(embedded.bytes);
}

// One has the other byte order, and one a compressed section.
static void prepare_unusual_files(void)
{
	struct blob debug =
		elf_build(&(struct elf_file){.is_big_endian = true,
					     .is_debug = true,
					     .machine = EM_S390,
					     .symbols = SYMBOLS(FUNC("linked", TEXT_ADDR, 0x100))});
	ELF("lib/foreign", .is_big_endian = true, .machine = EM_S390, .debuglink = "foreign.debug",
	    .debuglink_crc = (uint32_t)crc32_z(0, debug.bytes, debug.size));
	put_blob("lib/.debug/foreign.debug", debug);

	struct blob inner = pack(
		XZ,
		elf_build(&(struct elf_file){.symbols = SYMBOLS(FUNC("deep", TEXT_ADDR, 0x100))}),
		0);
	struct blob section = {0};
	uint8_t deflated[4096];
	uLongf size = sizeof deflated;
	CHECK(compress(deflated, &size, inner.bytes, inner.size) == Z_OK);
	blob_number(&section, ELFCOMPRESS_ZLIB, 8);
	blob_number(&section, inner.size, 8);
	blob_number(&section, 1, 8);
	blob_append(&section, deflated, size);
	ELF("lib/packed",
	    .sections = SECTIONS(CODE(".text", TEXT_ADDR, TEXT_SIZE, .offset = TEXT_OFFSET),
				 {".gnu_debugdata", .size = section.size, .flags = SHF_COMPRESSED,
				  .data = section.bytes}));
	free(inner.bytes);
	free(section.bytes);
}

static void prepare_files(void)
{
	prepare_library();
	prepare_unusual_files();
	put_text("maps", "7f0000000000-7f0000003000 r-xp 00001000 08:01 0 /lib/app\n"
			 "7f0000003000-7f0000004000 r-xp 00001000 08:01 0 /lib/foreign\n"
			 "7f0000004000-7f0000005000 r-xp 00001000 08:01 0 /lib/packed\n"
			 "7f0000005000-7f0000006000 r-xp 00001000 08:01 0 /lib/absent\n"
			 "7f0000006000-7f0000007000 rwxp 00000000 00:00 0\n"
			 "7f0000007000-7f0000008000 r-xp 00000000 00:00 0 [vsyscall]\n");
	put_text("tmp/perf-5000000.map", "7f0000006000 100 compiled\n");
}

static void expect_files(void)
{
	EXPECT(PID, 0, PAGE(0), "exported");
	EXPECT(PID, 0, PAGE(0) + 0x100, "embedded");
	EXPECT(PID, 0, PAGE(0) + 0x210, "nested");
	EXPECT(PID, 0, PAGE(0) + 0x220, SJ_HAVE_LIBIBERTY ? "ns::leaf" : CXX);
	EXPECT(PID, 0, PAGE(0) + 0x300, SJ_HAVE_LIBIBERTY ? RUST_NAME : RUST);
	EXPECT(PID, 0, PAGE(2), "exported@plt");
	EXPECT(PID, 0, PAGE(3), "linked");
	EXPECT(PID, 0, PAGE(4), "deep");
	EXPECT(PID, 0, PAGE(5), "(no-file)");
	EXPECT(PID, 0, PAGE(6), "compiled");
}

static void load_files(void)
{
	start_engine(1, false);
	ATTEMPT(symjet_add_maps(engine, PID, 0, "maps"));
	expect_files();
}

static void load_in_parallel(void)
{
	const uint64_t addrs[] = {PAGE(0), PAGE(3), PAGE(4)};
	struct symjet_frame frames[SJ_COUNT(addrs)];
	struct symjet_batch batch = {sizeof batch, 1, addrs, .pid = PID, .options = SYMJET_NO_WAIT};
	start_engine(3, false);
	ATTEMPT(symjet_add_maps(engine, PID, 0, "maps"));
	ATTEMPT(symjet_resolve(engine, &batch, frames));
	batch.options = 0;
	batch.count = SJ_COUNT(addrs);
	ATTEMPT(symjet_resolve(engine, &batch, frames));
	expect_files();
}

// The second engine gets what the first left in the cache, whatever failed on the way.
static void share_cache(void)
{
	struct symjet_cache *cache;
	struct symjet_cache_options shared = {
		.size = sizeof shared, .debug_dirs = (const char *[]){".", NULL}, .threads = 1};
	ATTEMPT(symjet_cache_create(&shared, &cache));
	struct symjet_options options = {.size = sizeof options, .symfs = ".", .cache = cache};
	struct symjet_engine *first = NULL;
	for (size_t i = 0; i < 3; i++) {
		ATTEMPT(symjet_engine_create(&options, &engine));
		ATTEMPT(symjet_add_maps(engine, PID, 0, "maps"));
		expect_files();
		symjet_engine_destroy(SJ_TAKE(first));
		if (i == 0)
			first = SJ_TAKE(engine);
		else if (i == 1)
			symjet_engine_destroy(SJ_TAKE(engine));
	}
	symjet_cache_destroy(cache);
}

// A debug file turns up while the stripped table is held.
static void find_better_table(void)
{
	struct symjet_names *names;
	uint32_t dso;
	CHECK(!rename(".build-id/aa/11.debug", "aside"));
	start_engine(1, false);
	ATTEMPT(symjet_add_maps(engine, PID, 0, "maps"));
	ATTEMPT(symjet_dso_find(engine, PID, 0, "lib/app", &dso));
	ATTEMPT(symjet_names_acquire(engine, dso, &names));
	CHECK(!rename("aside", ".build-id/aa/11.debug"));
	EXPECT(PID, 0, PAGE(0) + 0x210, "(no-symbol)");
	symjet_rescan(engine);
	EXPECT(PID, 0, PAGE(0) + 0x210, "nested");
	symjet_names_release(names);
}

static void convert(void)
{
	const uint64_t addrs[] = {PAGE(0) + 1, PAGE(3) + 1};
	struct symjet_location found[SJ_COUNT(addrs)];
	struct symjet_batch batch = {sizeof batch, SJ_COUNT(addrs), addrs, .pid = PID};
	start_engine(1, false);
	ATTEMPT(symjet_add_maps(engine, PID, 0, "maps"));
	ATTEMPT(symjet_convert(engine, &batch, SYMJET_SPACE_OBJDUMP, found));
	CHECK(found[0].addr == TEXT_ADDR + 1 && found[1].addr == TEXT_ADDR + 1);
	uint32_t dso;
	ATTEMPT(symjet_dso_find(engine, PID, 0, "lib/app", &dso));
	CHECK(dso == found[0].dso);
	struct symjet_dso_info info = {.size = sizeof info};
	ATTEMPT(symjet_dso_open(engine, "lib/app", NULL, &dso));
	ATTEMPT(symjet_preload(engine, &dso, 1));
	ATTEMPT(symjet_dso_info(engine, dso, &info));
	CHECK_SEEING(info.symbol_count == 6 && !info.stripped && !*info.problem, info.problem);
}

static int is_leftover(const char *path, const struct stat *status, int type, struct FTW *place)
{
	(void)path, (void)status, (void)place;
	return type != FTW_D;
}

static void collect(void)
{
	static const char *const copies[] = {"lib/app",
					     "lib/foreign",
					     "lib/packed",
					     ".build-id/aa/11",
					     ".build-id/aa/11.debug",
					     "lib/.debug/foreign.debug",
					     "tmp/perf-5000000.map",
					     "proc/kallsyms"};
	struct symjet_collection to = {.size = sizeof to, .directory = "copy"};
	struct symjet_kernel kernel = {.size = sizeof kernel, .kallsyms = "kallsyms"};
	start_engine(1, false);
	ATTEMPT(symjet_add_maps(engine, PID, 0, "maps"));
	ATTEMPT(symjet_add_kernel(engine, &kernel));
	// If this one fails, the first kernel stays, and so must the memory of its files.
	FAILS(symjet_add_kernel(engine, &kernel));
	ATTEMPT(symjet_collect_process(engine, PID, &to));
	inject_stop();
	CHECK(!chdir("copy"));
	for (size_t i = 0; i < SJ_COUNT(copies); i++)
		CHECK_SEEING(!unlink(copies[i]), copies[i]);
	// The directories stay: removing them would wait for the disk each time.
	CHECK(!chdir("..") && !nftw("copy", is_leftover, 8, FTW_PHYS));
}

static void prepare_kernel(void)
{
	static const char *const paths[] = {"lib/modules/6.1/a.ko.gz", "lib/modules/6.1/b.ko.xz",
					    "lib/modules/6.1/fs/c.ko.zst"};
	for (enum packing packing = GZIP; packing <= ZSTD; packing++)
		put_blob(paths[packing], pack(packing,
					      elf_build(&(struct elf_file){
						      .type = ET_REL,
						      .sections = SECTIONS(CODE(".text", 0, 0x100)),
						      .symbols = SYMBOLS(FUNC("probe", 0, 0x100))}),
					      0));
	ELF("vmlinux", .type = ET_EXEC, .sections = SECTIONS(CODE(".text", KERNEL, 0x1000)),
	    .symbols = SYMBOLS(LABEL("_text", KERNEL, 0), FUNC("schedule", KERNEL + 0x100, 0x80),
			       FUNC("unlisted", KERNEL + 0x200, 0x80)));
	put_text("kallsyms", "ffffffff81000000 T _text\n"
			     "ffffffff81000100 T schedule\n"
			     "ffffffffc0003000 t listed\t[d]\n");
	put_text("modules", "a 4096 0 - Live 0xffffffffc0000000\n"
			    "b 4096 0 - Live 0xffffffffc0001000\n");
	put_text("sections", "/sys/module/c/sections/.text:0xffffffffc0002000\n");
}

static void load_kernel(void)
{
	struct symjet_kernel kernel = {sizeof kernel, "kallsyms", "vmlinux", "modules",
				       .module_sections = "sections"};
	start_engine(1, false);
	while (FAILS(symjet_add_kernel(engine, &kernel)))
		EXPECT(PID, 0, KERNEL + 0x100, "(no-map)");
	EXPECT(PID, 0, KERNEL + 0x100, "schedule");
	EXPECT(PID, 0, KERNEL + 0x200, "unlisted");
	for (uint64_t i = 0; i < 4; i++)
		EXPECT(PID, 0, MODULES + i * 0x1000, i < 3 ? "probe" : "listed");
}

static void prepare_collection(void)
{
	prepare_files();
	prepare_kernel();
}

static uint32_t child;
static uint64_t child_main;

// It ends with this process, which holds the other end of its input.
static void start_child(void)
{
	int ends[2];
	CHECK(!socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends));
	if (!(child = (uint32_t)fork())) {
		dup2(ends[1], STDIN_FILENO);
		dup2(ends[1], STDOUT_FILENO);
		_exit(execl(IDLE_PROGRAM, "idle", (char *)NULL));
	}
	close(ends[1]);
	CHECK(read(ends[0], &child_main, sizeof child_main) == sizeof child_main);
}

static void load_process(void)
{
	start_engine(1, true);
	ATTEMPT(symjet_add_process(engine, child, 0));
	EXPECT(child, 0, child_main, "main");
}

static void expect_line(uint64_t addr, uint32_t line)
{
	struct symjet_batch batch = {.size = sizeof batch, .count = 1, .addrs = &addr, .pid = PID};
	struct symjet_frame frame;
	struct symjet_chain chain;
	struct symjet_lines *lines;
	struct symjet_level levels[SYMJET_MAX_DEPTH];
	ATTEMPT(symjet_resolve_lines(engine, &batch, &frame, &chain));
	ATTEMPT(symjet_lines_create(engine, &lines));
	ATTEMPT(symjet_lines_get(lines, &frame, &chain, 1, false, levels));
	CHECK(levels->line == line);
	symjet_lines_destroy(lines);
}

// Enough code for the trees to split, while addresses are reused and code moves.
static void prepare_jit(void)
{
	struct blob dump = {0};
	jitdump_header(&dump, PID, 0);
	for (uint64_t i = 0; i < 40; i++)
		jitdump_load(&dump, 10, BASE + i * 0x40, 0x40, "first");
	for (uint64_t i = 0; i < 20; i++)
		jitdump_load(&dump, 20, BASE + i * 0x40, 0x40, "second");
	JITDUMP_LINES(&dump, BASE + 0xc00, {0, 1, 0, "a.js"}, {8, 2, 0, "b.js"});
	jitdump_load(&dump, 30, BASE + 0xc00, 0x40, "slides");
	jitdump_move(&dump, 40, BASE + 0xc00, BASE + 0xbf0, 0x40);
	put_blob("jit-5000000.dump", dump);
	put_text("tmp/perf-5000000.map", "7f0000000e00 100 old\n7f0000000e00 80 new\n");
}

static void load_jit(void)
{
	struct symjet_event events[] = {
		map_event(PID, 1, "/jit-5000000.dump"), map_event(PID, 0, NULL),
		map_event(PID + 1, 1, "/jit-5000000.dump"), map_event(PID + 1, 0, NULL)};
	events[2].flags = events[3].flags = SYMJET_MAP_OTHER_CLOCK;
	start_engine(1, false);
	ATTEMPT(symjet_update(engine, events, SJ_COUNT(events)));
	EXPECT(PID, 0, BASE, "second");
	EXPECT(PID + 1, 0, BASE, "second");
	expect_line(BASE + 0xbf8, 2);
	inject_stop(); // the files are read, and the rest would only repeat one stat()
	for (uint64_t i = 0; i < 40; i++) {
		EXPECT(PID, 15, BASE + i * 0x40, "first");
		EXPECT(PID, 25, BASE + i * 0x40, i < 20 ? "second" : "first");
		EXPECT(PID + 1, 25, BASE + i * 0x40, i < 20 ? "(ambiguous)" : "first");
	}
	EXPECT(PID, 35, BASE + 0xc3f, "slides");
	EXPECT(PID, 45, BASE + 0xbf0, "slides");
	EXPECT(PID, 45, BASE + 0xc3f, "(no-symbol)");
	EXPECT(PID, 0, BASE + 0xe00, "new");
	EXPECT(PID, 0, BASE + 0xe80, "old");
}

static void prepare_go(void)
{
	put_blob("go", go_build(&(struct go_program){.release = 20, .is_relocated = true}).file);
}

static void load_go(void)
{
	struct symjet_event map = map_event(PID, 0, "/go");
	start_engine(1, false);
	ATTEMPT(symjet_update(engine, &map, 1));
	EXPECT(PID, 0, BASE + GO_TEXT - TEXT_ADDR, "main.fold");
	expect_line(BASE + GO_TEXT - TEXT_ADDR + 16, 300);
}

const struct scenario loading_scenarios[] = {
	{"files", prepare_files, load_files},
	{"files in parallel", prepare_files, load_in_parallel},
	{"shared cache", prepare_files, share_cache},
	{"better table", prepare_files, find_better_table},
	{"convert", prepare_files, convert},
	{"kernel", prepare_kernel, load_kernel},
	{"collect", prepare_collection, collect},
	{"live process", start_child, load_process},
	{"JIT files", prepare_jit, load_jit},
	{"Go", prepare_go, load_go},
	{0},
};
