// PLT stubs as real linkers lay them out. No C library is needed for any target.
#include "support/harness.h"

SUITE(plt);

struct target {
	const char *triple, *emulation, *call; // `call` is a mnemonic
};

static const struct target x86_64 = {"x86_64-linux-gnu", "elf_x86_64", "call"},
			   x86_32 = {"i386-linux-gnu", "elf_i386", "call"},
			   aarch64 = {"aarch64-linux-gnu", "aarch64linux", "bl"};

// Where the last call in `caller` goes: a stub, known without reading any relocation.
static uint64_t callee_of(const struct target *target, const char *caller)
{
	const char *hex = shell("llvm-objdump -d --no-show-raw-insn --disassemble-symbols=%s out | "
				"awk '$2 ~ /^%s[lq]?$/ {last = $3} END {print last}'",
				caller, target->call);
	uint64_t addr = strtoull(hex, NULL, 16);
	cr_assert(addr, "%s calls nothing", caller);
	return addr;
}

static void expect_stub(const struct target *target, const char *name, const char *how)
{
	uint32_t dso = open_dso("out");
	uint64_t stub = callee_of(target, format("calls_%s", name));
	// No stub is shorter than 8 bytes.
	EXPECT_TEXT(format("%s: %s", how, in_dso(dso, stub)), format("%s: %s@plt", how, name));
	EXPECT_TEXT(format("%s: %s", how, in_dso(dso, stub + 7)),
		    format("%s: %s@plt+0x7", how, name));
}

// `taken` also has a GOT entry, so bfd puts its stub in .plt.got.
// The IFUNC is defined in assembly, or clang would take its address instead of calling it.
static const char source[] = "int first(void), second(void), taken(void), indirect(void);\n"
			     "__asm__(\".text; .globl indirect; .hidden indirect\\n\"\n"
			     "  \".type indirect, %gnu_indirect_function; indirect: ret\");\n"
			     "int calls_indirect(void) { return indirect(); }\n"
			     "#ifdef TAKEN\n"
			     "void *ifunc_address(void) { return indirect; }\n"
			     "#endif\n"
			     "#ifndef STATIC\n"
			     "int calls_first(void) { return first(); }\n"
			     "int calls_second(void) { return second(); }\n"
			     "int calls_taken(void) { return taken(); }\n"
			     "void *address(void) { return taken; }\n"
			     "#endif\n";

static void link_fixture(const struct target *target, const char *linker, const char *cflags,
			 const char *ldflags)
{
	need_tools(format("clang llvm-objdump %s", linker));
	put_text("a.c", source);
	put_text("b.c", "int first(void) { return 1; } int second(void) { return 2; } int "
			"taken(void) { return 3; }\n");
	shell("clang --target=%s %s -c a.c b.c && rm -f out && %s -m %s -shared b.o -o b.so && %s "
	      "-m %s a.o %s -o out",
	      target->triple, cflags, linker, target->emulation, linker, target->emulation,
	      ldflags);
	RESTART(0);
}

static void check_dynamic(const struct target *target, const char *linker, const char *cflags,
			  const char *ldflags)
{
	static const char *const names[] = {"first", "second", "taken", "indirect"};
	link_fixture(target, linker, cflags, format("b.so -e calls_first %s", ldflags));
	for (size_t i = 0; i < SJ_COUNT(names); i++)
		expect_stub(target, names[i], format("%s %s %s", linker, cflags, ldflags));
}

static void check_linker(const struct target *target, const char *linker)
{
	check_dynamic(target, linker, "-fPIC", "-shared");
	check_dynamic(target, linker, "-fPIC", "-z now");
	link_fixture(target, linker, "-fno-pic -DSTATIC", "-static -e calls_indirect");
	expect_stub(target, "indirect", "static");
}

Test(plt, x86_64_stubs_of_bfd_are_named)
{
	check_linker(&x86_64, "ld.bfd");
}

Test(plt, x86_64_stubs_of_gold_are_named)
{
	check_linker(&x86_64, "ld.gold");
}

Test(plt, x86_64_stubs_of_lld_are_named)
{
	check_linker(&x86_64, "ld.lld");
}

Test(plt, i386_stubs_of_bfd_are_named)
{
	check_linker(&x86_32, "ld.bfd");
}

Test(plt, i386_stubs_of_gold_are_named)
{
	check_linker(&x86_32, "ld.gold");
}

Test(plt, i386_stubs_of_lld_are_named)
{
	check_linker(&x86_32, "ld.lld");
}

Test(plt, aarch64_stubs_of_bfd_are_named)
{
	check_linker(&aarch64, "aarch64-linux-gnu-ld.bfd");
}

Test(plt, aarch64_stubs_of_gold_are_named)
{
	check_linker(&aarch64, "aarch64-linux-gnu-ld.gold");
}

Test(plt, aarch64_stubs_of_lld_are_named)
{
	check_linker(&aarch64, "ld.lld");
}

Test(plt, x86_64_stubs_of_mold_are_named)
{
	check_linker(&x86_64, "mold");
}

Test(plt, i386_stubs_of_mold_are_named)
{
	check_linker(&x86_32, "mold");
}

Test(plt, aarch64_stubs_of_mold_are_named)
{
	check_linker(&aarch64, "mold");
}

static uint64_t section_addr(const char *name)
{
	return strtoull(shell("llvm-objdump -h out | awk '$2 == \"%s\" {print $4}'", name), NULL,
			16);
}

// Each stub in .plt.sec has a lazy half in .plt, in the same order after a header.
static void expect_lazy_half(const struct target *target)
{
	uint64_t plt = section_addr(".plt"),
		 into = callee_of(target, "calls_second") - section_addr(".plt.sec");
	EXPECT_TEXT(in_dso(open_dso("out"), plt), "(no-symbol)");
	EXPECT_TEXT(in_dso(open_dso("out"), plt + 16 + into), "second@plt");
}

Test(plt, stubs_in_plt_sec_are_named)
{
	const struct target *targets[] = {&x86_64, &x86_32};
	for (size_t i = 0; i < SJ_COUNT(targets); i++) {
		check_dynamic(targets[i], "ld.bfd", "-fPIC -fcf-protection", "-shared -z ibtplt");
		expect_lazy_half(targets[i]);
		check_dynamic(targets[i], "ld.lld", "-fPIC -fcf-protection",
			      "-shared -z force-ibt");
		expect_lazy_half(targets[i]);
	}
}

Test(plt, aarch64_stubs_with_bti_and_pac_are_named)
{
	const char *cflags = "-fPIC -mbranch-protection=standard";
	check_dynamic(&aarch64, "aarch64-linux-gnu-ld.bfd", cflags, "-z force-bti -z pac-plt");
	check_dynamic(&aarch64, "ld.lld", cflags, "-z force-bti -z pac-plt 2>/dev/null");
}

Test(plt, ifunc_whose_address_lld_has_moved_to_its_stub_keeps_its_name)
{
	link_fixture(&x86_64, "ld.lld", "-fno-pic -DSTATIC -DTAKEN", "-static -e calls_indirect");
	expect_stub(&x86_64, "indirect", "static");
}

Test(plt, stub_of_a_stripped_ifunc_is_named_by_its_resolver)
{
	link_fixture(&x86_64, "ld.bfd", "-fPIC", "-shared");
	shell("strip out -o stripped");
	EXPECT_TEXT(in_dso(open_dso("stripped"), callee_of(&x86_64, "calls_indirect")),
		    format("*ABS*+%#" PRIx64 "@plt", readelf_value("out", "indirect")));
}

// ---- Stubs written out, for linkers that may not be installed ----

#define STUBS 0x13000
#define GOT 0x14000
#define GOT_PLT 0x14010

// Relocations fill the four words of .got with a, b, c and d, and the fourth and fifth
// of .got.plt with e and f. Each is 4 bytes from the last on any machine.
static uint32_t open_stubs(uint16_t machine, const char *section, const char *code, size_t size,
			   const struct elf_symbol *symbols)
{
	static const uint64_t entries[] = {GOT,      GOT + 4,      GOT + 8,
					   GOT + 12, GOT_PLT + 12, GOT_PLT + 16};
	bool narrow = machine == EM_386;
	uint64_t type = machine == EM_AARCH64 ? R_AARCH64_GLOB_DAT : R_386_GLOB_DAT; // or x86-64's
	struct blob table = {0};
	for (uint64_t i = 0; i < SJ_COUNT(entries); i++) {
		blob_number(&table, entries[i], narrow ? 4 : 8);
		blob_number(&table, (i + 1) << (narrow ? 8 : 32) | type, narrow ? 4 : 8);
	}
#define IMPORT(name) FUNC(name, 0, 0, .section = "*UND*")
	const char *path =
		PUT_ELF("out", .machine = machine, .is_32_bit = narrow, .symbols = symbols,
			.sections = SECTIONS(CODE(section, STUBS, size, .data = code),
					     DATA(".got", GOT, 16), DATA(".got.plt", GOT_PLT, 20),
					     DATA(".rel.dyn", 0x15000, table.size, .type = SHT_REL,
						  .data = table.bytes)),
			.dynamic_symbols = SYMBOLS(IMPORT("a"), IMPORT("b"), IMPORT("c"),
						   IMPORT("d"), IMPORT("e"), IMPORT("f")));
	free(table.bytes);
	RESTART(0);
	return open_dso(path);
}
#define OPEN_STUBS(machine, section, code, symbols) \
	open_stubs(machine, section, code, sizeof(code) - 1, symbols)

Test(plt, short_stubs_padded_with_int3_are_told_apart)
{
	uint32_t dso = OPEN_STUBS(EM_X86_64, ".plt.got",
				  "\xff\x25\xfa\x0f\0\0\xcc\xcc\xff\x25\xf6\x0f\0\0\xcc\xcc", NULL);
	EXPECT_TEXT(in_dso(dso, STUBS + 7), "a@plt+0x7");
	EXPECT_TEXT(in_dso(dso, STUBS + 8), "b@plt");
}

Test(plt, ifunc_that_mold_has_moved_out_of_its_section_names_its_stub)
{
	static const uint64_t relocation[] = {GOT, R_X86_64_IRELATIVE, TEXT_ADDR};
	struct blob table = {0};
	for (size_t i = 0; i < SJ_COUNT(relocation); i++)
		blob_number(&table, relocation[i], 8);
	PUT_ELF("out",
		.sections =
			SECTIONS(CODE(".text", TEXT_ADDR, 8),
				 CODE(".plt.got", STUBS, 8, .data = "\xff\x25\xfa\x0f\0\0\xcc\xcc"),
				 DATA(".rela.dyn", 0x15000, table.size, .type = SHT_RELA,
				      .data = table.bytes)),
		.symbols = SYMBOLS(FUNC("f$pltgot", STUBS, 0),
				   FUNC("f", STUBS, 0, .section = ".text")));
	free(table.bytes);
	EXPECT_TEXT(in_dso(open_dso("out"), STUBS), "f@plt");
}

Test(plt, i386_stub_counts_from_where_its_linker_points_ebx)
{
	uint32_t mold = OPEN_STUBS(EM_386, ".plt.got", "\xff\xa3\x0c\0\0\0\xcc\xcc", NULL);
	EXPECT_TEXT(in_dso(mold, STUBS), "d@plt");
	uint32_t bfd = OPEN_STUBS(EM_386, ".plt.got", "\xff\xa3\x0c\0\0\0\x66\x90", NULL);
	EXPECT_TEXT(in_dso(bfd, STUBS), "e@plt");
	// Early versions of mold wrote stubs as bfd does, and only the header differs.
	uint32_t early = OPEN_STUBS(EM_386, ".plt",
				    "\xff\xb3\x14\0\0\0\xff\xa3\x18\0\0\0\x90\x90\x90\x90"
				    "\xff\xa3\x0c\0\0\0\x66\x90",
				    NULL);
	EXPECT_TEXT(in_dso(early, STUBS + 16), "d@plt");
}

Test(plt, stub_of_an_unknown_shape_is_no_part_of_anything)
{
	const struct elf_symbol *labels[] = {
		NULL,
		SYMBOLS(LABEL("_PROCEDURE_LINKAGE_TABLE_", STUBS, 0)),
		SYMBOLS(FUNC("a$pltgot", STUBS, 0), FUNC("b$pltgot", STUBS + 8, 0)),
		SYMBOLS(FUNC("moved_ifunc", STUBS, 19)),
	};
	for (size_t i = 0; i < SJ_COUNT(labels); i++) {
		uint32_t dso = OPEN_STUBS(EM_X86_64, ".plt",
					  "\xff\x25\xfa\x0f\0\0\xcc\xcc"
					  "\x4c\x8b\x1d\xf5\x0f\0\0\xc3"
					  "\xff\x25\xf2\x0f\0\0\xcc\xcc",
					  labels[i]);
		EXPECT_TEXT(in_dso(dso, STUBS), "a@plt");
		EXPECT_TEXT(in_dso(dso, STUBS + 8), "(no-symbol)");
		EXPECT_TEXT(in_dso(dso, STUBS + 15), "(no-symbol)");
		EXPECT_TEXT(in_dso(dso, STUBS + 16), "c@plt");
	}
}

// adrp x16; ldr x17; br x17; and a brk. The second stub begins with a nop, as none does.
Test(plt, aarch64_stub_takes_its_own_filler_and_no_more)
{
	uint32_t dso = OPEN_STUBS(EM_AARCH64, ".plt.got",
				  "\x10\0\0\xb0\x11\x06\x40\xf9\x20\x02\x1f\xd6\0\x7d\x20\xd4"
				  "\x1f\x20\x03\xd5\x11\0\0\x58\x20\x02\x1f\xd6\0\x7d\x20\xd4",
				  NULL);
	EXPECT_TEXT(in_dso(dso, STUBS + 15), "c@plt+0xf");
	EXPECT_TEXT(in_dso(dso, STUBS + 16), "(no-symbol)");
}
