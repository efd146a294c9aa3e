// The lines of a kernel that has slid, and of modules.
#include "support/replay.h"
#include "support/supply_harness.h"

static void set_up_root(void)
{
	set_up();
	put_text("machine/.keep", "");
	RESTART(.symfs = path_of("machine"));
}

TestSuite(kernel_lines, .init = set_up_root, .fini = tear_down);

#define K 0xffffffff81000000
#define M 0xffffffffc0000000
#define SLIDE 0x4800000

static const char *kernel_chain(uint64_t addr, uint32_t flag)
{
	return CHAIN_AT(addr, .flag = SYMJET_ADDR_KERNEL | flag);
}

// Line 2 starts after a call, and line 3 after an instruction that is none.
static const char *put_vmlinux(const char *name, bool is_debug)
{
	static const uint8_t code[0x40] = {[0xb] = 0xe8};
	return PUT_DWARF(
		name,
		.units = UNITS({SCOPES({"schedule", 0, {{K, K + 0x40}}, .line = 1}),
				ROWS_OF({K, 1, .line = 1}, {K + 0x10, 1, .line = 2},
					{K + 0x20, 1, .line = 3}, {K + 0x40, .ends = true})}),
		.elf = {.type = ET_EXEC,
			.build_id = "aa11",
			.is_debug = is_debug,
			.sections = SECTIONS(CODE(".text", K, 0x40, .data = code),
					     CODE(".init.text", K + 0x1000, 0x40)),
			.symbols = SYMBOLS(LABEL("_text", K, 0), FUNC("schedule", K, 0x40),
					   FUNC("start_kernel", K + 0x1000, 0x40))});
}

Test(kernel_lines, caller_gets_its_calls_line_and_an_interrupted_instruction_its_own)
{
	OK(ADD_KERNEL(.vmlinux = put_vmlinux("vmlinux", false), .has_slide = true, .slide = SLIDE));
	for (size_t pass = 0; pass < 2; pass++) {
		EXPECT_TEXT(kernel_chain(K + SLIDE + 0x10, 0), "schedule /build/a.c:2:0");
		EXPECT_TEXT(kernel_chain(K + SLIDE + 0x10, SYMJET_ADDR_RETURN),
			    "schedule /build/a.c:1:0");
		EXPECT_TEXT(kernel_chain(K + SLIDE + 0x20, SYMJET_ADDR_RETURN),
			    "schedule /build/a.c:3:0");
		EXPECT_TEXT(kernel_chain(K + SLIDE, SYMJET_ADDR_RETURN), "schedule /build/a.c:1:0");
	}
}

static const char *put_kallsyms(uint64_t second_function)
{
	return put_text("kallsyms",
			format("%llx T _text\n%llx T schedule\n%" PRIx64 " T start_kernel\n",
			       (unsigned long long)K + SLIDE, (unsigned long long)K + SLIDE,
			       second_function));
}

Test(kernel_lines, bare_kallsyms_takes_no_vmlinux_on_trust)
{
	put_vmlinux("machine/usr/lib/debug/.build-id/aa/11.debug", true);
	OK(ADD_KERNEL(.kallsyms = put_kallsyms(K + SLIDE + 0x1000)));
	EXPECT_TEXT(kernel_chain(K + SLIDE + 0x10, 0), "schedule ?:0:0");
}

static void replay_recording(void)
{
	perf_build_id(&writer, "[kernel.kallsyms]", "aa11", false);
	perf_kernel(&writer, "_text", K + SLIDE);
	IN_KERNEL(K + SLIDE + 0x10);
	EXPECT_TEXT(REPLAY(0), "schedule+0x10");
}

Test(kernel_lines, recorded_build_id_finds_the_vmlinux_of_a_kallsyms)
{
	put_vmlinux("machine/usr/lib/debug/.build-id/aa/11.dwarf", true);
	shell("mkdir machine/proc && cp %s machine/proc", put_kallsyms(K + SLIDE + 0x1000));
	replay_recording();
	EXPECT_TEXT(kernel_chain(K + SLIDE + 0x10, 0), "schedule /build/a.c:2:0");
	// Without its code, every caller is taken for one.
	EXPECT_TEXT(kernel_chain(K + SLIDE + 0x20, SYMJET_ADDR_RETURN), "schedule /build/a.c:2:0");

	collect_dso(FRAME(K + SLIDE, 0).dso);
	RESTART(.symfs = path_of("out"));
	replay_recording();
	EXPECT_TEXT(kernel_chain(K + SLIDE + 0x10, 0), "schedule /build/a.c:2:0");
}

Test(kernel_lines, supply_gives_a_recorded_kernel_and_its_lines)
{
	told.files[true] = put_vmlinux("vmlinux", false);
	start_supplied(0);
	replay_recording();
	EXPECT_TEXT(kernel_chain(K + SLIDE + 0x10, 0), "schedule /build/a.c:2:0");
	collect_dso(FRAME(K + SLIDE, 0).dso);
	RESTART(.symfs = path_of("out"));
	replay_recording();
}

Test(kernel_lines, recorded_kernel_may_be_handed_over)
{
	OK(hand_over("aa11", put_vmlinux("vmlinux", false)));
	replay_recording();
	EXPECT_TEXT(kernel_chain(K + SLIDE + 0x10, 0), "schedule /build/a.c:2:0");
}

Test(kernel_lines, notes_beside_a_kallsyms_tell_its_vmlinux_and_are_collected)
{
	const uint32_t header[] = {4, 2, NT_GNU_BUILD_ID};
	file_write("machine/sys/kernel/notes", "w", header, sizeof header);
	file_write("machine/sys/kernel/notes", "a", "GNU\0\xaa\x11\0", 8);
	put_vmlinux("machine/usr/lib/debug/.build-id/aa/11.debug", true);
	shell("mkdir machine/proc && cp %s machine/proc", put_kallsyms(K + SLIDE + 0x1000));
	OK(ADD_KERNEL(.kallsyms = "machine/proc/kallsyms"));
	MAP(.path = put_library("a.so", "f", NULL));
	OK(symjet_collect_process(
		engine, PID,
		&(struct symjet_collection){sizeof(struct symjet_collection), .directory = "out"}));
	RESTART(.symfs = path_of("out"));
	OK(ADD_KERNEL(.kallsyms = "out/proc/kallsyms"));
	EXPECT_TEXT(kernel_chain(K + SLIDE + 0x10, 0), "schedule /build/a.c:2:0");
}

Test(kernel_lines, index_names_a_recorded_kernel_and_gives_its_lines)
{
	index_files(put_vmlinux("vmlinux", false));
	for (size_t has_kallsyms = 0; has_kallsyms < 2; has_kallsyms++) {
		use_store();
		perf_build_id(&writer, "[kernel.kallsyms]", "aa11", false);
		perf_kernel(&writer, "_text", K + SLIDE);
		IN_KERNEL(K + SLIDE + 0x10);
		EXPECT_TEXT(REPLAY(.kernel.kallsyms =
					   has_kallsyms ? put_kallsyms(K + SLIDE + 0x1000) : NULL),
			    "schedule+0x10");
		EXPECT_TEXT(kernel_chain(K + SLIDE + 0x10, SYMJET_ADDR_RETURN),
			    "schedule /build/a.c:1:0");
		EXPECT_TEXT(kernel_chain(K + SLIDE + 0x20, SYMJET_ADDR_RETURN),
			    "schedule /build/a.c:3:0");
	}
}

Test(kernel_lines, index_tells_where_no_call_ends)
{
	index_files(put_vmlinux("vmlinux", false));
	use_store();
	replay_recording();
	for (uint64_t offset = 0x10; offset <= 0x20; offset += 0x10) {
		enum symjet_caller_kind kind;
		OK(symjet_dso_caller_kind(engine, FRAME(K + SLIDE, 0).dso, K + offset, &kind));
		cr_expect_eq(kind,
			     offset == 0x10 ? SYMJET_CALLER_RETURN : SYMJET_CALLER_INTERRUPTED);
	}
}

static const char *const module_source =
	"static inline __attribute__((always_inline)) void inner(void) { __asm__ "
	"volatile(\"nop\"); }\n"
	"void first(void) {}\n"
	"void hot(void) { inner(); }\n"
	"__attribute__((section(\".text.unlikely\"))) void cold(void) { inner(); }\n";

static const char *put_module(const char *compiler)
{
	put_text("m.c", module_source);
	file_make_parents("machine/lib/modules/6.1/m.ko");
	shell("%s -g -O2 -fcf-protection=none -fdebug-prefix-map=$PWD=/src -gno-column-info -c m.c "
	      "-o machine/lib/modules/6.1/m.ko",
	      compiler);
	return path_of("machine/lib/modules/6.1/m.ko");
}

#define IN_HOT "inner /src/m.c:1:0 < hot /src/m.c:3:0"
#define IN_COLD "inner /src/m.c:1:0 < cold /src/m.c:4:0"

Test(kernel_lines, each_section_of_a_module_has_its_own)
{
	static const char *const compilers[] = {
		"gcc", "clang --target=aarch64_be-linux-gnu",
		"clang --target=i386-linux-gnu -gdwarf-4 -fomit-frame-pointer"};
	need_tools("gcc clang readelf xz");
	for (size_t i = 0; i < SJ_COUNT(compilers); i++) {
		const char *path = put_module(compilers[i]);
		uint64_t hot = readelf_value(path, "hot");
		shell("xz -f '%s'", path);
		RESTART(.symfs = path_of("machine"));
		OK(ADD_KERNEL(.module_sections =
				      put_text("sections",
					       "/sys/module/m/sections/.text:0xffffffffc0000000\n"
					       "/sys/module/m/sections/"
					       ".text.unlikely:0xffffffffc0100000\n")));
		EXPECT_TEXT(kernel_chain(M + hot, 0), IN_HOT);
		EXPECT_TEXT(kernel_chain(M + 0x100000, 0), IN_COLD);
	}
}

static void list_module(uint64_t hot)
{
	OK(ADD_KERNEL(.kallsyms = put_text("machine/proc/kallsyms",
					   format("ffffffff81000000 T _text\n"
						  "ffffffffc0000000 t first\t[m]\n"
						  "%" PRIx64 " t hot\t[m]\n"
						  "ffffffffc0100000 t cold\t[m]\n",
						  M + hot))));
}

Test(kernel_lines, module_that_kallsyms_names_is_placed_by_its_functions)
{
	need_tools("gcc readelf");
	uint64_t hot = readelf_value(put_module("gcc"), "hot");
	list_module(hot);
	EXPECT_TEXT(kernel_chain(M + hot, 0), IN_HOT);
	EXPECT_TEXT(kernel_chain(M + 0x100000, 0), IN_COLD);

	collect_dso(FRAME(M, 0).dso);
	RESTART(.symfs = path_of("out"));
	OK(ADD_KERNEL(.kallsyms = "out/proc/kallsyms"));
	EXPECT_TEXT(kernel_chain(M + hot, 0), IN_HOT);

	list_module(hot + 0x10);
	EXPECT_TEXT(kernel_chain(M + hot + 0x10, 0), "hot ?:0:0");
	EXPECT_MENTION(line_info_of(FRAME(M, 0).dso).problem, "not where kallsyms has them");
}
