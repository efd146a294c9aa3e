// The three address spaces, and what headers tell without any symbols.
#include <stdio.h>

#include "support/harness.h"

SUITE(convert);

#define RUNTIME SYMJET_SPACE_RUNTIME
#define OFFSET SYMJET_SPACE_OFFSET
#define OBJDUMP SYMJET_SPACE_OBJDUMP

static struct symjet_location convert(uint32_t dso, enum symjet_space from, enum symjet_space to,
				      uint64_t addr)
{
	struct symjet_batch batch = {.size = sizeof batch,
				     .count = 1,
				     .addrs = &addr,
				     .space = from,
				     .pid = PID,
				     .dso = from == RUNTIME ? 0 : dso};
	struct symjet_location location;
	OK(symjet_convert(engine, &batch, to, &location));
	return location;
}

// Converts one instruction between every pair of spaces.
static void expect_same_place(uint64_t runtime_addr, uint64_t file_offset, uint64_t objdump_addr)
{
	const uint64_t addrs[] = {
		[RUNTIME] = runtime_addr, [OFFSET] = file_offset, [OBJDUMP] = objdump_addr};
	uint32_t dso = convert(0, RUNTIME, RUNTIME, runtime_addr).dso;
	for (enum symjet_space from = RUNTIME; from <= OBJDUMP; from++)
		for (enum symjet_space to = RUNTIME; to <= OBJDUMP; to++) {
			struct symjet_location location = convert(dso, from, to, addrs[from]);
			cr_expect(!location.status && location.addr == addrs[to] &&
					  location.dso == dso,
				  "%#" PRIx64 " from space %d to %d is %#" PRIx64
				  " (%s), not %#" PRIx64,
				  addrs[from], from, to, location.addr,
				  symjet_status_name(location.status), addrs[to]);
		}
}

Test(convert, map_ip_and_unmap_ip_are_inverses)
{
	cr_expect_eq(symjet_map_ip(BASE, 0x3000, BASE + 0x10), 0x3010);
	cr_expect_eq(symjet_unmap_ip(BASE, 0x3000, 0x3010), BASE + 0x10);
}

Test(convert, program_runs_at_its_objdump_addresses)
{
	MAP(.start = TEXT_ADDR, .path = PUT_ELF("program", .type = ET_EXEC));
	expect_same_place(TEXT_ADDR + 0x10, TEXT_OFFSET + 0x10, TEXT_ADDR + 0x10);
	cr_expect_eq(engine_stats().loads, 0);
}

// As lld lays a library out: all three segments lie in one page of the file.
static uint32_t map_packed_library(void)
{
	const char *path = PUT_ELF(
		"packed.so",
		.sections = SECTIONS(CODE(".text", 0x2400, 0x400, .offset = 0x1400),
				     DATA(".data", 0x3800, 0x100, .offset = 0x1800)),
		.segments = SEGMENTS({0x1000, 0x1000, 0x400, 0x400, PF_R},
				     {0x1400, 0x2400, 0x400, 0x400, PF_R | PF_X},
				     {0x1800, 0x3800, 0x100, 0x200, PF_R | PF_W}),
		.symbols = SYMBOLS(FUNC("code", 0x2400, 0x400), OBJECT("data", 0x3800, 0x100)));
	for (uint64_t page = 1; page <= 3; page++)
		MAP(.path = path, .start = BASE + page * 0x1000, .length = 0x1000, .pgoff = 0x1000,
		    .flags = page == 2 ? 0 : SYMJET_MAP_DATA);
	uint32_t dso;
	OK(symjet_dso_find(engine, PID, 0, "packed.so", &dso));
	return dso;
}

Test(convert, segments_that_share_a_page_each_have_their_own_difference)
{
	map_packed_library();
	expect_same_place(BASE + 0x13ff, 0x13ff, 0x13ff);
	expect_same_place(BASE + 0x2400, 0x1400, 0x2400);
	expect_same_place(BASE + 0x27ff, 0x17ff, 0x27ff);
	expect_same_place(BASE + 0x3800, 0x1800, 0x3800);
	EXPECT_TEXT(in_process(BASE + 0x27ff), "code+0x3ff");
	EXPECT_TEXT(in_process(BASE + 0x3800), "data");
}

Test(convert, bss_has_a_runtime_address_but_no_offset)
{
	uint32_t dso = map_packed_library();
	cr_expect_eq(convert(dso, OBJDUMP, OFFSET, 0x3900).status, SYMJET_NO_SYMBOL);
	cr_expect_eq(convert(dso, OBJDUMP, RUNTIME, 0x3900).addr, BASE + 0x3900);
	cr_expect_eq(convert(dso, OFFSET, OBJDUMP, 0x1900).status, SYMJET_NO_SYMBOL);
}

Test(convert, missing_file_still_converts_between_runtime_and_offset)
{
	MAP(.path = path_of("missing.so"));
	struct symjet_location offset = convert(0, RUNTIME, OFFSET, BASE + 1);
	cr_expect_eq(offset.addr, TEXT_OFFSET + 1);
	cr_expect_eq(convert(offset.dso, OFFSET, RUNTIME, offset.addr).addr, BASE + 1);
	cr_expect_eq(convert(0, RUNTIME, OBJDUMP, BASE).status, SYMJET_NO_FILE);
	cr_expect_eq(convert(0, RUNTIME, OBJDUMP, BASE - 1).status, SYMJET_NO_MAP);
}

Test(convert, prelinked_vdso_keeps_its_high_objdump_addresses)
{
	const uint64_t linked = 0xffffffffff700000;
	const char *image =
		PUT_ELF("vdso", .sections = SECTIONS(CODE(".text", linked + 0x1000, 0x100)),
			.segments = SEGMENTS({0, linked, 0x1100, 0x1100, PF_R | PF_X}),
			.dynamic_symbols = SYMBOLS(FUNC("time", linked + 0x1000, 0x20)));
	RESTART(.vdsos = (const char *[]){image, NULL});
	MAP(.path = "[vdso]", .start = BASE, .length = 0x2000);
	expect_same_place(BASE + 0x1010, 0x1010, linked + 0x1010);
	EXPECT_TEXT(in_process(BASE + 0x1010), "time+0x10");
}

Test(convert, vmlinux_objdump_address_is_runtime_minus_slide)
{
	const uint64_t linked = 0xffffffff81000000, slide = 0x1e00000;
	const char *vmlinux = PUT_ELF("vmlinux", .type = ET_EXEC,
				      .sections = SECTIONS(CODE(".text", linked, 0x100)),
				      .symbols = SYMBOLS(LABEL("_text", linked, 0)));
	OK(ADD_KERNEL(.vmlinux = vmlinux, .slide = slide, .has_slide = true));
	expect_same_place(linked + slide + 0x10, 0x1010, linked + 0x10);
}

Test(convert, kallsyms_and_jit_code_are_the_same_in_every_space)
{
	const uint64_t kernel = 0xffffffff81000010;
	OK(ADD_KERNEL(.kallsyms = put_text("kallsyms", "ffffffff81000000 T _text\n")));
	expect_same_place(kernel, kernel, kernel);
	MAP(.path = "//anon");
	expect_same_place(BASE + 1, BASE + 1, BASE + 1);
}

Test(convert, module_counts_from_its_section_whatever_sh_addr_says)
{
	PUT_ELF("lib/modules/6.1/m.ko", .type = ET_REL,
		.sections = SECTIONS(CODE(".text", 0x5000, 0x100, .offset = 0x1040)),
		.symbols = SYMBOLS(FUNC("f", 0x10, 0x10, .section = ".text")));
	RESTART(.symfs = path_of("."));
	OK(ADD_KERNEL(.modules = put_text("modules", "m 4096 0 - Live 0xffffffffc0000000\n")));
	expect_same_place(0xffffffffc0000018, 0x1058, 0x18);
	EXPECT_TEXT(in_kernel(0xffffffffc0000018), "f+0x8");
}

Test(convert, running_program_converts_to_readelfs_addresses)
{
	need_tools("gcc ld.lld readelf");
	put_text("a.c", "#include <stdio.h>\nint data = 1;\n"
			"int main(void) { printf(\"%p %p\\n\", main, &data); fflush(stdout); "
			"return getchar(); }\n");
	shell("gcc -fuse-ld=lld -pie -fPIE a.c -o program");
	const char *line;
	uint32_t pid = start_child("./program", &line);
	uint64_t code, data;
	cr_assert_eq(sscanf(line, "%" SCNx64 " %" SCNx64, &code, &data), 2);
	OK(symjet_add_maps(engine, PID, 0, format("/proc/%u/maps", pid)));
	expect_same_place(code, convert(0, RUNTIME, OFFSET, code).addr,
			  readelf_value("program", "main"));
	expect_same_place(data, convert(0, RUNTIME, OFFSET, data).addr,
			  readelf_value("program", "data"));
}

Test(convert, facts_come_from_headers_without_loading_symbols)
{
	struct symjet_dso_info info =
		info_of(open_dso(PUT_ELF("a.so", .is_32_bit = true, .is_big_endian = true,
					 .machine = EM_PPC, .build_id = "0102030405")));
	char hex[2 * SYMJET_BUILD_ID_MAX + 1];
	cr_expect(info.elf_class == ELFCLASS32 && info.byte_order == ELFDATA2MSB &&
		  info.machine == EM_PPC);
	EXPECT_TEXT(symjet_build_id_format(&info.build_id, hex), "0102030405");
	cr_assert_eq(info.segment_count, 1);
	cr_expect(info.segments->file_offset == TEXT_OFFSET &&
		  info.segments->objdump_addr == TEXT_ADDR);
	cr_expect(info.has_offsets && !info.loaded && !engine_stats().loads);
}

Test(convert, facts_of_a_missing_file_are_unknown)
{
	struct symjet_dso_info info = info_of(open_dso("missing.so"));
	cr_expect_eq(info.status, SYMJET_NO_FILE);
	cr_expect(!info.elf_class && !info.byte_order && !info.machine && !info.segment_count);
	EXPECT_MENTION(info.problem, "not found");
}
