// Which symbol of an ELF file names an address.
#include "support/harness.h"

SUITE(symbols);

#define T TEXT_ADDR
#define OPEN(...) open_dso(PUT_ELF(fresh_name(), __VA_ARGS__))

static const char *fresh_name(void)
{
	static int count;
	return format("%d.so", count++);
}

Test(symbols, sized_symbol_covers_exactly_its_size)
{
	uint32_t dso = OPEN(.symbols = SYMBOLS(FUNC("f", T + 0x10, 0x10), FUNC("g", T + 0x40, 1)));
	EXPECT_TEXT(in_dso(dso, T + 0xf), "(no-symbol)");
	EXPECT_TEXT(in_dso(dso, T + 0x10), "f");
	EXPECT_TEXT(in_dso(dso, T + 0x1f), "f+0xf");
	EXPECT_TEXT(in_dso(dso, T + 0x20), "(no-symbol)");
}

Test(symbols, miss_keeps_its_dso_and_file_offset)
{
	MAP(.path = put_library("a.so", "f", NULL));
	struct symjet_frame frame = FRAME(BASE + 0x800, 0);
	cr_expect(frame.symbol == SYMJET_NO_SYMBOL && frame.offset == TEXT_OFFSET + 0x800);
	EXPECT_TEXT(info_of(frame.dso).name, path_of("a.so"));
}

Test(symbols, symtab_and_dynsym_are_merged)
{
	uint32_t dso = OPEN(.symbols = SYMBOLS(FUNC("inner", T, 8)),
			    .dynamic_symbols = SYMBOLS(FUNC("exported", T + 8, 8)));
	EXPECT_TEXT(in_dso(dso, T), "inner");
	EXPECT_TEXT(in_dso(dso, T + 8), "exported");
}

Test(symbols, ifuncs_objects_and_code_labels_are_kept)
{
	uint32_t dso =
		OPEN(.sections = SECTIONS(CODE(".text", T, 0x100), DATA(".data", 0x20000, 0x100)),
		     .symbols = SYMBOLS(SYMBOL(STT_GNU_IFUNC, "ifunc", T, 8),
					LABEL("code_label", T + 8, 0), OBJECT("object", 0x20000, 8),
					LABEL("data_label", 0x20008, 0)));
	EXPECT_TEXT(in_dso(dso, T), "ifunc");
	EXPECT_TEXT(in_dso(dso, T + 9), "code_label+0x1");
	EXPECT_TEXT(in_dso(dso, 0x20007), "object+0x7");
	EXPECT_TEXT(in_dso(dso, 0x20008), "(no-symbol)");
}

Test(symbols, undefined_absolute_tls_and_assembler_symbols_are_dropped)
{
	uint32_t dso =
		OPEN(.symbols = SYMBOLS(
			     LABEL("kept", T, 0), FUNC("undefined", T + 1, 1, .section = "*UND*"),
			     FUNC("absolute", T + 2, 1, .section = "*ABS*"),
			     SYMBOL(STT_TLS, "tls", T + 3, 1), LABEL(".L1", T + 4, 0),
			     SYMBOL(STT_SECTION, ".text", T + 5, 0), FUNC("", T + 6, 1)));
	for (unsigned i = 1; i <= 6; i++)
		EXPECT_TEXT(in_dso(dso, T + i), format("kept+%#x", i));
}

Test(symbols, versions_are_stripped)
{
	uint32_t dso = OPEN(.symbols = SYMBOLS(FUNC("old@V_1", T, 8), FUNC("new@@V_2", T + 8, 8)));
	EXPECT_TEXT(in_dso(dso, T), "old");
	EXPECT_TEXT(in_dso(dso, T + 8), "new");
}

// What becomes of a name in the .symtab of `file`.
static const char *name_in(struct elf_file file, const char *name, bool is_local)
{
	file.symbols = SYMBOLS(FUNC(name, T, 8, .is_local = is_local));
	return in_dso(open_dso(put_elf(fresh_name(), &file)), T);
}

Test(symbols, at_sign_that_starts_no_version_is_kept)
{
	static const char *const names[] = {
		"Map(@TypeOf(x)).get", "@foo",      "@V_1", "a@b(c)",   "a@",
		"main.f@v2/x",         "user@host", "_f@8", "?f@@YAXXZ"};
	for (size_t i = 0; i < 2 * SJ_COUNT(names); i++)
		EXPECT_TEXT(name_in((struct elf_file){0}, names[i / 2], i % 2), names[i / 2]);
}

Test(symbols, files_own_versions_say_what_is_one)
{
	struct elf_file file = {.dynamic_symbols = SYMBOLS(FUNC("other", T + 8, 8)),
				.defined_versions = VERSIONS("lib.so", "first", "v-2"),
				.needed_versions = VERSIONS("GLIBC_2.2.5", "needed")};
	for (int kind = 0; kind < 2; kind++) {
		file.is_32_bit = file.is_big_endian = kind;
		EXPECT_TEXT(name_in(file, "f@first", true), "f");
		EXPECT_TEXT(name_in(file, "f@@v-2", false), "f");
		EXPECT_TEXT(name_in(file, "f@needed", false), "f");
		EXPECT_TEXT(name_in(file, "Map(@T).get@@first", false), "Map(@T).get");
		EXPECT_TEXT(name_in(file, "f@UNLISTED_1", true), "f@UNLISTED_1");
		EXPECT_TEXT(name_in(file, "f@UNLISTED_1", false), "f");
	}
}

Test(symbols, debug_files_versions_are_in_the_main_file)
{
	PUT_ELF(".debug/.build-id/aa/bb/debug", .build_id = "aabb", .is_debug = true,
		.symbols = SYMBOLS(FUNC("f@first", T, 8)));
	struct elf_file file = {.build_id = "aabb",
				.dynamic_symbols = SYMBOLS(FUNC("other", T + 8, 8)),
				.defined_versions = VERSIONS("first")};
	EXPECT_TEXT(in_dso(open_dso(put_elf("a.so", &file)), T), "f");
	RESTART(0);
	file.only_dynamic = DT_HASH;
	EXPECT_TEXT(in_dso(open_dso(put_elf("b.so", &file)), T), "f");
}

Test(symbols, outer_symbol_resumes_after_a_nested_one)
{
	uint32_t dso =
		OPEN(.symbols = SYMBOLS(FUNC("outer", T, 0x100), FUNC("inner", T + 0x10, 0x10)));
	EXPECT_TEXT(in_dso(dso, T + 0x1f), "inner+0xf");
	EXPECT_TEXT(in_dso(dso, T + 0x20), "outer+0x20");
	cr_expect_eq(FRAME(T, .dso = dso, .space = SYMJET_SPACE_OBJDUMP).symbol,
		     FRAME(T + 0x20, .dso = dso, .space = SYMJET_SPACE_OBJDUMP).symbol);
}

Test(symbols, sizeless_symbol_runs_to_the_next_or_to_its_sections_end)
{
	uint32_t dso =
		OPEN(.sections = SECTIONS(CODE(".text", T, 0x100), CODE(".fini", T + 0x100, 0x100)),
		     .symbols = SYMBOLS(FUNC("first", T, 0), FUNC("sized", T + 0x20, 8),
					LABEL("last", T + 0x80, 0),
					LABEL("_etext", T + 0x100, 0, .section = ".text")));
	EXPECT_TEXT(in_dso(dso, T + 0x1f), "first+0x1f");
	EXPECT_TEXT(in_dso(dso, T + 0x28), "(no-symbol)");
	EXPECT_TEXT(in_dso(dso, T + 0xff), "last+0x7f");
	EXPECT_TEXT(in_dso(dso, T + 0x100), "(no-symbol)");
}

Test(symbols, sizeless_symbol_never_overrides_a_sized_one)
{
	uint32_t dso = OPEN(.symbols = SYMBOLS(FUNC("sized", T, 0x20), FUNC("label", T + 0x10, 0)));
	EXPECT_TEXT(in_dso(dso, T + 0x10), "sized+0x10");
	EXPECT_TEXT(in_dso(dso, T + 0x20), "(no-symbol)");
}

// Each winner is worse by the tests that come after the one that it wins.
Test(symbols, aliases_are_ranked_whatever_their_order)
{
	const struct elf_symbol pairs[][2] = {
		{LABEL("_sized", T, 8, .is_weak = true), FUNC("sizeless", T, 0)},
		{FUNC("_typed", T, 8, .is_weak = true), LABEL("untyped", T, 8)},
		{FUNC("_strong", T, 8, .is_local = true), FUNC("weak_name", T, 8, .is_weak = true)},
		{FUNC("_global", T, 8), FUNC("local_name", T, 8, .is_local = true)},
		{FUNC("_one", T, 8), FUNC("__two", T, 8)},
		{FUNC("z_longer", T, 8), FUNC("a_short", T, 8)},
		{FUNC("abc", T, 8), FUNC("abd", T, 8)},
	};
	for (size_t i = 0; i < SJ_COUNT(pairs); i++)
		for (int first = 0; first < 2; first++)
			EXPECT_TEXT(
				in_dso(OPEN(.symbols = SYMBOLS(pairs[i][first], pairs[i][!first])),
				       T),
				pairs[i][0].name);
}

Test(symbols, native_system_call_wins_over_its_compat_alias)
{
	static const char *const pairs[][2] = {
		{"__x64_sys_getpid", "__ia32_sys_getpid"},
		{"__x64_sys_getpid", "__x32_compat_sys_getpid"},
		{"__pfx___x64_sys_getpid", "__pfx___ia32_sys_getpid"},
		{"__arm64_sys_time", "__arm64_compat_sys_time"},
		{"__riscv_sys_time", "__riscv_compat_sys_time"},
		{"__s390x_sys_sync", "__s390_sys_sync_alias"},
		{"__se_sys_time", "compat_sys_time"},
	};
	for (size_t i = 0; i < 2 * SJ_COUNT(pairs); i++) {
		const char *first = pairs[i / 2][i % 2], *second = pairs[i / 2][!(i % 2)];
		RESTART(0);
		EXPECT_TEXT(
			in_dso(OPEN(.symbols = SYMBOLS(FUNC(first, T, 8), FUNC(second, T, 8))), T),
			pairs[i / 2][0]);
		OK(ADD_KERNEL(.kallsyms = put_text("kallsyms", format("ffffffff81000000 T %s\n"
								      "ffffffff81000000 T %s\n",
								      first, second))));
		EXPECT_TEXT(in_kernel(0xffffffff81000000), pairs[i / 2][0]);
	}
}

// On a 32-bit kernel, __ia32 is the native name.
Test(symbols, compat_name_still_wins_over_a_local_one)
{
	uint32_t dso = OPEN(.symbols = SYMBOLS(FUNC("__do_sys_getpid", T, 8, .is_local = true),
					       FUNC("__ia32_sys_getpid", T, 8)));
	EXPECT_TEXT(in_dso(dso, T), "__ia32_sys_getpid");
}

Test(symbols, every_class_and_byte_order_resolves)
{
	static const struct elf_file kinds[] = {
		{.machine = EM_386, .is_32_bit = true},
		{.machine = EM_X86_64, .is_32_bit = true},
		{.machine = EM_PPC, .is_32_bit = true, .is_big_endian = true},
		{.machine = EM_S390, .is_big_endian = true},
		{.machine = EM_PPC64},
	};
	for (size_t i = 0; i < SJ_COUNT(kinds); i++) {
		struct elf_file file = kinds[i];
		file.symbols = SYMBOLS(FUNC("odd", T + 0x101, 0x102));
		MAP(.path = put_elf(fresh_name(), &file));
		EXPECT_TEXT(in_process(BASE + 0x100), "(no-symbol)");
		EXPECT_TEXT(in_process(BASE + 0x202), "odd+0x101");
		EXPECT_TEXT(in_process(BASE + 0x203), "(no-symbol)");
	}
}

Test(symbols, thumb_bit_is_cleared_from_arm_functions_only)
{
	uint32_t dso =
		OPEN(.machine = EM_ARM, .is_32_bit = true,
		     .symbols = SYMBOLS(FUNC("thumb", T + 1, 8), OBJECT("byte", T + 0x11, 1)));
	EXPECT_TEXT(in_dso(dso, T), "thumb");
	EXPECT_TEXT(in_dso(dso, T + 8), "(no-symbol)");
	EXPECT_TEXT(in_dso(dso, T + 0x11), "byte");
}

Test(symbols, mapping_symbols_are_dropped_on_machines_that_have_them)
{
	static const struct {
		uint16_t machine;
		const char *label, *expected;
	} cases[] = {
		{EM_ARM, "$a", "f+0x8"},        {EM_ARM, "$t.1", "f+0x8"},
		{EM_ARM, "$d", "f+0x8"},        {EM_AARCH64, "$x", "f+0x8"},
		{EM_AARCH64, "$d.12", "f+0x8"}, {EM_RISCV, "$xrv64i2p1_m2p0", "f+0x8"},
		{EM_RISCV, "$d", "f+0x8"},      {EM_AARCH64, "$xyz", "$xyz"},
		{EM_X86_64, "$x", "$x"},
	};
	for (size_t i = 0; i < SJ_COUNT(cases); i++) {
		uint32_t dso =
			OPEN(.machine = cases[i].machine, .is_32_bit = cases[i].machine == EM_ARM,
			     .symbols = SYMBOLS(FUNC("f", T, 0),
						LABEL(cases[i].label, T + 8, 0, .is_local = true)));
		EXPECT_TEXT(in_dso(dso, T + 8), cases[i].expected);
	}
}

static struct elf_file ppc64_library(void)
{
	// Entry point, TOC and environment of two functions, at T + 0x100 and T + 0x200.
	static const uint8_t opd[48] = {[5] = 0x01, [6] = 0x11, [29] = 0x01, [30] = 0x12};
	static const struct elf_section sections[] = {
		CODE(".text", T, TEXT_SIZE), DATA(".opd", 0x20000, sizeof opd, .data = opd), {0}};
	static const struct elf_symbol symbols[] = {
		FUNC("f", 0x20000, 0x40), FUNC("g", 0x20018, 0x80), {0}};
	return (struct elf_file){.machine = EM_PPC64,
				 .is_big_endian = true,
				 .build_id = "aabb",
				 .sections = sections,
				 .symbols = symbols};
}

Test(symbols, ppc64_descriptors_lead_to_their_code)
{
	struct elf_file file = ppc64_library();
	uint32_t dso = open_dso(put_elf("a.so", &file));
	EXPECT_TEXT(in_dso(dso, T + 0x13f), "f+0x3f");
	EXPECT_TEXT(in_dso(dso, T + 0x140), "(no-symbol)");
	EXPECT_TEXT(in_dso(dso, T + 0x200), "g");
}

Test(symbols, ppc64_debug_file_uses_the_main_files_descriptors)
{
	struct elf_file stripped = ppc64_library(), debug = stripped;
	stripped.symbols = NULL;
	debug.is_debug = true;
	put_elf(".debug/.build-id/aa/bb/debug", &debug);
	EXPECT_TEXT(in_dso(open_dso(put_elf("a.so", &stripped)), T + 0x201), "g+0x1");
}

Test(symbols, real_libraries_of_other_machines_agree_with_readelf)
{
	static const char *const targets[] = {"i386-linux-gnu",
					      "armv7-linux-gnueabihf",
					      "armv7-linux-gnueabihf -mthumb",
					      "aarch64-linux-gnu",
					      "riscv64-linux-gnu -mno-relax",
					      "powerpc-linux-gnu",
					      "powerpc64le-linux-gnu"};
	need_tools("clang ld.lld readelf");
	put_text("a.c",
		 "int first(int x) { return x + 1; }\nint second(int x) { return x * 123457; }\n");
	for (size_t i = 0; i < SJ_COUNT(targets); i++) {
		const char *name = fresh_name();
		shell("clang --target=%s -fPIC -c a.c && ld.lld -shared a.o -o %s", targets[i],
		      name);
		// A Thumb function's value is its address plus one.
		uint64_t second = readelf_value(name, "second");
		if (strstr(targets[i], "thumb"))
			second--;
		EXPECT_TEXT(in_dso(open_dso(name), second), "second");
		EXPECT_TEXT(in_dso(open_dso(name), second + 5), "second+0x5");
	}
}

Test(symbols, user_return_address_tries_the_byte_before_first)
{
	MAP(.path = PUT_ELF("a.so", .symbols = SYMBOLS(FUNC("caller", T + 0x10, 0x10),
						       FUNC("next", T + 0x20, 0x10),
						       FUNC("last", T + 0xff0, 0x10))));
	EXPECT_TEXT(NAME(BASE + 0x20, .flag = SYMJET_ADDR_RETURN), "caller+0x10");
	EXPECT_TEXT(NAME(BASE + 0x10, .flag = SYMJET_ADDR_RETURN), "caller");
	EXPECT_TEXT(NAME(BASE + 0x30, .flag = SYMJET_ADDR_RETURN), "next+0x10");
	EXPECT_TEXT(NAME(BASE + 0x31, .flag = SYMJET_ADDR_RETURN), "(no-symbol)");
	EXPECT_TEXT(NAME(BASE + TEXT_SIZE, .flag = SYMJET_ADDR_RETURN), "last+0x10");
}

Test(symbols, kernel_return_address_tries_the_byte_before_second)
{
	MAP(.pid = SYMJET_KERNEL_PID,
	    .path = PUT_ELF("a.so", .symbols = SYMBOLS(FUNC("caller", T, 0x10),
						       FUNC("interrupted", T + 0x10, 0x10))));
	EXPECT_TEXT(NAME(BASE + 0x10, .flag = SYMJET_ADDR_RETURN), "interrupted");
	EXPECT_TEXT(NAME(BASE + 0x20, .flag = SYMJET_ADDR_RETURN), "interrupted+0x10");
}

Test(symbols, flags_part_kernel_user_and_guest_at_one_address)
{
	MAP(.pid = SYMJET_KERNEL_PID, .path = put_library("kernel", "kernel", NULL));
	MAP(.path = put_library("user", "user", NULL));
	EXPECT_TEXT(NAME(BASE, .flag = SYMJET_ADDR_KERNEL), "kernel");
	EXPECT_TEXT(NAME(BASE, .flag = SYMJET_ADDR_USER), "user");
	EXPECT_TEXT(NAME(BASE, .flag = SYMJET_ADDR_GUEST), "(no-map)");
	EXPECT_TEXT(in_process(BASE), "kernel");
}

Test(symbols, return_address_is_the_kernels_by_where_it_lies_itself)
{
	const char *path = PUT_ELF(
		"a.so", .symbols = SYMBOLS(FUNC("first", T, 0x10), FUNC("last", T + 0xff0, 0x10)));
	MAP(.path = path, .start = BASE - TEXT_SIZE);
	MAP(.path = path, .pid = SYMJET_KERNEL_PID);
	EXPECT_TEXT(NAME(BASE, .flag = SYMJET_ADDR_RETURN), "first");
}
