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

// `taken` also has a GOT slot, so bfd puts its stub in .plt.got.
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
